"""Pictures, tables and explanations. They load on first use, since Matplotlib is slow to."""

from agents.plumbing.lazy import on_first_use

__getattr__ = on_first_use(
    __name__, "explain_network", "explain_table", "gym", "maze", "pendulum", "seeds"
)
