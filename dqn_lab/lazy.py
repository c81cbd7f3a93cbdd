"""All that is slow to import. Each loads when the first of its names is used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


class LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._name), name)


def submodules(package: str, *names: str) -> Callable[[str], Any]:
    """A `__getattr__` for a package, which gives these of its modules."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(f"{package}.{name}")

    return find


pd, filelock = LazyModule("pandas"), LazyModule("filelock")
plots = LazyModule("dqn_lab.reports.plots")  # Matplotlib
table_simulator = LazyModule("dqn_lab.tasks.table_simulator")  # Numba
corridor = LazyModule("dqn_lab.studies.corridor")  # TensorFlow
