"""Gradients that equal TensorFlow's own, in forms for which XLA has faster kernels."""

from contextlib import AbstractContextManager
from typing import Any

from agents.fused import kernel
from agents.tf1 import Tensor, tf


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """A user's network may give `dense` more axes than two."""
    return _product(a, b) if a.shape.rank == 2 else tf.matmul(a, b)


@tf.custom_gradient
def _product(a: Tensor, b: Tensor) -> tuple[Tensor, Any]:
    """XLA's fast product takes no transposed operand, so each is transposed beforehand."""

    def gradients(of_product: Tensor) -> tuple[Tensor, Tensor]:
        of_a = kernel.matmul(of_product, tf.transpose(b))
        return of_a, kernel.matmul(tf.transpose(a), of_product)

    return kernel.matmul(a, b), gradients


@tf.RegisterGradient("DqnLabGatherNd")
def _gather_nd(op: tf.Operation, gradient: Tensor) -> tuple[Tensor, None]:
    """That of `pick` needs no scatter, which would keep the loop from being one kernel."""
    values, indices = op.inputs
    if _picks_from_each_row(values, indices):
        is_picked = tf.equal(
            indices.op.inputs[1][:, None], tf.range(values.shape[1], dtype=indices.dtype)
        )
        return tf.where_v2(is_picked, gradient[:, None], 0), None
    return tf.scatter_nd(indices, gradient, tf.shape(values, out_type=indices.dtype)), None


def _picks_from_each_row(values: Tensor, indices: Tensor) -> bool:
    if values.shape.rank != 2 or not values.shape.is_fully_defined() or indices.op.type != "Pack":
        return False
    rows = indices.op.inputs[0].op
    if rows.type != "Range" or indices.shape != [values.shape[0], 2]:
        return False
    start, _, stride = map(tf.get_static_value, rows.inputs)
    return (start, stride) == (0, 1) and indices.op.get_attr("axis") != 0


def fast_gradients() -> AbstractContextManager[None]:
    """For the ops that are made in this block."""
    return tf.get_default_graph().gradient_override_map({"GatherNd": "DqnLabGatherNd"})
