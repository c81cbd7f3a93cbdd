"""All that is slow to import. Each loads when the first of its names is used."""

from importlib import import_module
from typing import Any


class LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """A runner's function takes it along to a Dask worker."""
        return LazyModule, (self._name,)

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._name), name)


pd, filelock = LazyModule("pandas"), LazyModule("filelock")

# These need Matplotlib.
plots = LazyModule("dqn_lab.reports.plots")
gym_report = LazyModule("dqn_lab.reports.gym")
maze_report = LazyModule("dqn_lab.reports.maze")
pendulum_report = LazyModule("dqn_lab.reports.pendulum")
seeds_report = LazyModule("dqn_lab.reports.seeds")

# These need Numba.
explain_table = LazyModule("dqn_lab.reports.explain_table")
pendulum_dynamics = LazyModule("dqn_lab.tasks.pendulum.dynamics")
pendulum_env = LazyModule("dqn_lab.tasks.pendulum.env")
pendulum_scoring = LazyModule("dqn_lab.tasks.pendulum.scoring")
table_simulator = LazyModule("dqn_lab.tasks.table_simulator")

# These need TensorFlow.
corridor = LazyModule("dqn_lab.studies.corridor")
explain_network = LazyModule("dqn_lab.reports.explain_network")
