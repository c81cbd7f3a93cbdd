"""TensorFlow's 1.x interface, imported without its log noise.

Eager execution is left on. Each agent builds inside a `Graph` of its own instead.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agents.errors import GraphFailed
from agents.threads import quick_import

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

with quick_import():
    import tensorflow.compat.v1 as tf

Tensor = Any

__all__ = ["Tensor", "plain_errors", "tf"]


@contextmanager
def plain_errors() -> Iterator[None]:
    """TensorFlow's errors hold pages of stack. These hold the cause."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise MemoryError from error
    except tf.errors.OpError as error:
        original = error.__context__ if isinstance(error.__context__, tf.errors.OpError) else error
        raise GraphFailed(original.message.strip().splitlines()[0]) from error
