"""Having XLA compile a whole loop as one kernel, where that is faster.

Under the flags of `use_one_thread`, it does so for any loop that holds no scatter of several rows.
That saves starting dozens of tiny kernels a step. But a product in such a loop is quick only if
it is small enough for XLA to tile. Any other becomes three naive loops.
"""

import os

from agents.plumbing.spaces import Encoder
from agents.settings import Settings
from agents.tf1 import Tensor, tf
from agents.threads import ONE_KERNEL

SHORT, LONG = 32, 128  # A tiled product has one side up to the first, and none above the second.
MOST_IN_BLOCKS = 2**19  # multiplications. Beyond that, Eigen beats the tiles.
PRODUCTS = ("MatMul", "BatchMatMul", "Conv", "DepthwiseConv", "Einsum")


def aim_for_one(settings: Settings, encoder: Encoder) -> None:
    """Mark the default graph, if its loop can be one kernel. Other heads and lookups scatter."""
    scatters = settings.distributional or settings.quantile or encoder.states
    if _flag_is_set() and not scatters:
        tf.add_to_collection(ONE_KERNEL, True)


def is_aimed_for() -> bool:
    return bool(tf.get_collection(ONE_KERNEL))


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """In blocks of rows, where XLA tiles those but not the whole."""
    rows = a.shape[0] or 0
    blocks_help = _is_tiled(SHORT, *b.shape) and not _is_tiled(rows, *b.shape)
    if _flag_is_set() and blocks_help and 0 < rows * b.shape.num_elements() <= MOST_IN_BLOCKS:
        return tf.concat([tf.matmul(a[top : top + SHORT], b) for top in range(0, rows, SHORT)], 0)
    return tf.matmul(a, b)


def apart_if_slow(value: Tensor) -> Tensor:
    """`value`. If the loop's body so far has a slow product, it passes through a scatter."""
    if not _flag_is_set() or not any(map(_is_slow, tf.get_default_graph().get_operations())):
        return value
    twice = tf.stack([value, value])
    return tf.tensor_scatter_nd_update(tf.zeros_like(twice), [[1], [0]], twice)[0]


def _flag_is_set() -> bool:
    return ONE_KERNEL in os.environ.get("XLA_FLAGS", "")


def _is_slow(op: tf.Operation) -> bool:
    if op.type != "MatMul":
        return op.type.startswith(PRODUCTS)
    a, b = op.inputs
    is_transposed = op.get_attr("transpose_a") or op.get_attr("transpose_b")
    return is_transposed or not (1 in (a.shape[0], *b.shape) or _is_tiled(a.shape[0], *b.shape))


def _is_tiled(rows: int | None, inner: int | None, columns: int | None) -> bool:
    if rows is None or inner is None or columns is None:
        return False
    return min(rows, columns) <= SHORT and max(rows, inner, columns) <= LONG
