"""TensorFlow's 1.x interface, imported without its log noise.

Eager execution is left on. Each agent builds inside a `Graph` of its own instead.
"""

import os
from typing import Any

from agents.threads import quick_import

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

with quick_import():
    import tensorflow.compat.v1 as tf

Tensor = Any

__all__ = ["Tensor", "tf"]
