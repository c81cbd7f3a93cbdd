"""The learners: `DQN` with its switches, `TabularAgent`, and the drivers that run them.

Each is imported on first use, since TensorFlow takes seconds to load and tables do not need it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agents.interfaces import Simulator
from agents.settings import Settings

if TYPE_CHECKING:
    from agents.dqn import DQN
    from agents.fused.check import check_simulator
    from agents.fused.driver import FusedDriver
    from agents.fused.tabular import TabularDriver
    from agents.plumbing.export import export_onnx
    from agents.python_driver import PythonDriver
    from agents.tabular import TabularAgent

__all__ = [
    "DQN",
    "FusedDriver",
    "PythonDriver",
    "Settings",
    "Simulator",
    "TabularAgent",
    "TabularDriver",
    "check_simulator",
    "export_onnx",
]

_MODULES = {"DQN": "dqn", "PythonDriver": "python_driver", "TabularAgent": "tabular"}
_MODULES |= {"FusedDriver": "fused.driver", "TabularDriver": "fused.tabular"}
_MODULES |= {"check_simulator": "fused.check", "export_onnx": "plumbing.export"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'agents' has no attribute {name!r}")
    return getattr(import_module(f"agents.{_MODULES[name]}"), name)
