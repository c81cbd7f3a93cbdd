"""The learners: `DQN` with its switches, `TabularAgent`, and the drivers that run them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agents.dqn import DQN
    from agents.fused_driver import FusedDriver
    from agents.python_driver import PythonDriver
    from agents.settings import Settings
    from agents.tabular import TabularAgent

__all__ = ["DQN", "FusedDriver", "PythonDriver", "Settings", "TabularAgent"]

_MODULES = {
    "DQN": "agents.dqn",
    "FusedDriver": "agents.fused_driver",
    "PythonDriver": "agents.python_driver",
    "Settings": "agents.settings",
    "TabularAgent": "agents.tabular",
}


def __getattr__(name: str) -> Any:
    """Import on first use: TensorFlow takes seconds to load, and tables do not need it."""
    if name not in _MODULES:
        raise AttributeError(f"module 'agents' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
