"""A few of NumPy's names, on tensors.

Replay, the sum tree and the environments' steps are written once, against a module `xp`.
The Python driver passes NumPy, and the fused driver passes this module.
"""

from typing import Any

import numpy as np

from agents.fused import kernel
from agents.tf1 import Tensor, tf

abs, cos, sin, stack = tf.abs, tf.cos, tf.sin, tf.stack
maximum, minimum, not_equal, where = tf.maximum, tf.minimum, tf.not_equal, tf.where_v2
all, max, min, sum = tf.reduce_all, tf.reduce_max, tf.reduce_min, tf.reduce_sum
equal, clip, exp, log, sqrt, tanh = tf.equal, tf.clip_by_value, tf.exp, tf.log, tf.sqrt, tf.tanh
any, floor, sign, arctan2, pi = tf.reduce_any, tf.floor, tf.sign, tf.atan2, np.pi
concatenate, zeros_like, astype, reshape = tf.concat, tf.zeros_like, tf.cast, tf.reshape


def asarray(values: Any, dtype: Any) -> Tensor:
    return tf.cast(values, dtype)


def take(values: Tensor, indices: Tensor, axis: int | None = None) -> Tensor:
    return tf.gather(tf.reshape(values, [-1]) if axis is None else values, indices, axis=axis)


def argmax(values: Tensor, axis: int) -> Tensor:
    return tf.argmax(values, axis, output_type=tf.int32)


def cumsum(rows: Tensor, axis: int) -> Tensor:
    """Along short rows, a product with a triangle of ones is several times faster."""
    assert axis == 1
    return tf.matmul(rows, np.triu(np.ones((rows.shape[1],) * 2)))


def computed_once(values: Tensor) -> Tensor:
    """XLA repeats cheap arithmetic for every element that uses it, but never a division."""
    return values / tf.where_v2(tf.is_nan(values), tf.zeros_like(values), tf.ones_like(values))


class Table:
    """A constant that tensors index. With a tensor's own [ ], XLA compiles for each index anew."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __getitem__(self, index: tuple[Tensor, ...]) -> Tensor:
        return tf.gather_nd(self.values, tf.stack(index))


class Array:
    """A variable that is read and written in place, like a NumPy array."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape = shape
        self.fed = tf.placeholder(dtype, shape)  # its contents when a chunk begins
        zeros, local = tf.zeros(shape, dtype), [tf.GraphKeys.LOCAL_VARIABLES]
        self.variable = tf.Variable(zeros, trainable=False, collections=local, use_resource=True)

    def __getitem__(self, rows: Tensor) -> Tensor:
        return tf.gather(self.variable, rows)

    def __setitem__(self, row: Tensor, values: Tensor) -> None:
        self.variable.scatter_nd_update([[row]], [values])

    def take(self, indices: Tensor, axis: int | None = None) -> Tensor:
        if axis is None:
            return tf.gather_nd(self.variable.value(), self._unflatten(indices))
        return tf.gather(self.variable, indices, axis=axis)

    def put(self, indices: Tensor, values: Tensor) -> None:
        places = self._unflatten(indices)

        def put_one(i: Tensor) -> list[Tensor]:
            self.variable.scatter_nd_update(tf.gather(places, [i]), tf.gather(values, [i]))
            return [i + 1]

        if kernel.is_aimed_for() and indices.shape[0] > 1:
            tf.while_loop(lambda i: i < indices.shape[0], put_one, [0])
        else:
            self.variable.scatter_nd_update(places, values)

    def _unflatten(self, indices: Tensor) -> Tensor:
        _, columns = self.shape
        return tf.stack([indices // columns, indices % columns], axis=-1)


asanyarray = Table
zeros = Array
