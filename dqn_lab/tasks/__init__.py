"""What there is to learn: mazes, Pendulum and Gymnasium's environments."""

from agents.plumbing.lazy import on_first_use

__getattr__ = on_first_use(__name__, "table_simulator")
