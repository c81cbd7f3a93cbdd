"""Keeping TensorFlow's oneDNN kernels off their slow path."""

from collections.abc import Callable

from agents.tf1 import Tensor, tf


def never_on_one_row(network: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`network(x)`. oneDNN takes 70 times as long to convolve one picture as to convolve two."""
    if x.shape[0] is not None:  # The loop is compiled, and XLA does not use oneDNN.
        return network(x)
    rows = tf.shape(x)[0]
    doubled = tf.tile(x, [tf.where_v2(tf.equal(rows, 1), 2, 1), 1])
    return network(tf.ensure_shape(doubled, x.shape))[:rows]
