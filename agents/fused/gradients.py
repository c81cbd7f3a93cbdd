"""Gradients that equal TensorFlow's own, in forms for which XLA has faster kernels."""

from contextlib import AbstractContextManager

from agents.tf1 import Tensor, tf


@tf.RegisterGradient("DqnLabMatMul")
def _matmul(op: tf.Operation, gradient: Tensor) -> tuple[Tensor, Tensor]:
    """XLA's fast product takes no transposed operand, so each is transposed beforehand."""
    a_is_transposed, b_is_transposed = op.get_attr("transpose_a"), op.get_attr("transpose_b")
    a, b = op.inputs
    of_a = tf.matmul(gradient, b if b_is_transposed else tf.transpose(b))
    of_b = tf.matmul(a if a_is_transposed else tf.transpose(a), gradient)
    return (
        tf.transpose(of_a) if a_is_transposed else of_a,
        tf.transpose(of_b) if b_is_transposed else of_b,
    )


def fast_gradients() -> AbstractContextManager[None]:
    """For the ops that are made in this block."""
    return tf.get_default_graph().gradient_override_map({"MatMul": "DqnLabMatMul"})
