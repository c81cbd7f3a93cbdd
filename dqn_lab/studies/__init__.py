"""Many-seed experiments. What needs TensorFlow or pandas loads on first use."""

from agents.plumbing.lazy import on_first_use

__getattr__ = on_first_use(__name__, "corridor", "report")
