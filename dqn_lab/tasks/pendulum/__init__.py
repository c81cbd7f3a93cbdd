"""Pendulum as a task for tables. What needs Numba loads on first use."""

from agents.plumbing.lazy import on_first_use

__getattr__ = on_first_use(__name__, "dynamics", "env", "scoring")
