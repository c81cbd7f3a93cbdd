"""Pendulum as a task for tables. What needs Numba loads on first use."""

from dqn_lab.lazy import submodules

__getattr__ = submodules(__name__, "dynamics", "env", "scoring")
