"""The learners: `DQN` with its switches, `TabularAgent`, and the drivers that run them."""

from typing import TYPE_CHECKING

from agents.plumbing.lazy import on_first_use
from agents.settings import Settings

if TYPE_CHECKING:
    from agents.dqn import DQN
    from agents.fused.driver import FusedDriver
    from agents.fused.tabular import TabularDriver
    from agents.python_driver import PythonDriver
    from agents.tabular import TabularAgent

__all__ = ["DQN", "FusedDriver", "PythonDriver", "Settings", "TabularAgent", "TabularDriver"]

__getattr__ = on_first_use(
    __name__,
    DQN="dqn",
    FusedDriver="fused.driver",
    PythonDriver="python_driver",
    TabularAgent="tabular",
    TabularDriver="fused.tabular",
)
