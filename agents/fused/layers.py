"""The layers' and heads' arithmetic, in forms for which XLA has faster kernels."""

from agents import c51
from agents.fused.gradients import matmul
from agents.fused.tensor_ops import computed_once
from agents.networks import Layers
from agents.tf1 import Tensor, tf


def conv2d(x: Tensor, w: Tensor, stride: int, _padding: str) -> Tensor:
    """One product of all the patches. XLA's own gradient takes 30 to 100 times as long."""
    side, _, _, filters = w.shape
    height, width = (length - side + 1 for length in x.shape[1:3])
    rows = tf.concat([x[:, :, left : left + width : stride] for left in range(side)], axis=3)
    patches = tf.concat([rows[:, top : top + height : stride] for top in range(side)], axis=3)
    product = matmul(tf.reshape(patches, [-1, patches.shape[3]]), tf.reshape(w, [-1, filters]))
    return tf.reshape(product, [-1, *patches.shape[1:3], filters])


def project(returns: Tensor, probabilities: Tensor, z: Tensor) -> Tensor:
    return c51.project(computed_once(returns), computed_once(probabilities), z)


class FastLayers(Layers):
    matmul, conv2d = staticmethod(matmul), staticmethod(conv2d)
