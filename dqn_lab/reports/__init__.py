"""Pictures, tables and explanations. They load on first use, since Matplotlib is slow to."""

from dqn_lab.lazy import submodules

__getattr__ = submodules(
    __name__, "explain_network", "explain_table", "gym", "maze", "pendulum", "seeds"
)
