"""The learners: `DQN` with its switches, `TabularAgent`, and the drivers that run them.

Each is imported on first use, since TensorFlow takes seconds to load and tables do not need it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agents.settings import Settings

if TYPE_CHECKING:
    from agents.dqn import DQN
    from agents.fused.driver import FusedDriver
    from agents.fused.tabular import TabularDriver
    from agents.python_driver import PythonDriver
    from agents.tabular import TabularAgent

__all__ = ["DQN", "FusedDriver", "PythonDriver", "Settings", "TabularAgent", "TabularDriver"]

_MODULES = {"DQN": "dqn", "PythonDriver": "python_driver", "TabularAgent": "tabular"}
_MODULES |= {"FusedDriver": "fused.driver", "TabularDriver": "fused.tabular"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'agents' has no attribute {name!r}")
    return getattr(import_module(f"agents.{_MODULES[name]}"), name)
