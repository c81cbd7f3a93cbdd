"""Convolutions: the first layers of a network whose observations are pictures.

The defaults are those of Mnih et al. (2015) for large frames, and of Young & Tian (2019) for
small planes. As in the noisy nets' paper, they get no weight noise.
"""

import math

from agents.networks import Layers
from agents.plumbing.images import Image, pieces
from agents.tf1 import Tensor, tf


def conv(layers: Layers, x: Tensor, filters: int, side: int, name: str, stride: int = 1) -> Tensor:
    """One dense layer, applied to every patch of side × side pixels that is `stride` apart.

    [B, H, W, planes] → [B, ⌊(H − side)/stride⌋ + 1, ⌊(W − side)/stride⌋ + 1, filters].
    """
    planes = x.shape[3]
    with tf.variable_scope(name):
        w, b = layers.weights(side * side * planes, filters)
        w = tf.reshape(w, [side, side, planes, filters])
        return tf.nn.bias_add(layers.conv2d(x, w, stride, "VALID"), b)


def features(x: Tensor, layers: Layers, images: list[Image]) -> Tensor:
    """Each image goes through convolutions of its own: [B, inputs] → [B, features]."""
    parts = []
    for piece in pieces(images, x.shape[1]):
        if isinstance(piece, slice):  # the other numbers of a `Dict` observation
            parts.append(x[:, piece])
            continue
        planes = picture(x, piece)
        for depth, layer in enumerate(piece.convs(layers.settings.conv), start=1):
            name = f"conv_{depth}" + f"_of_{images.index(piece) + 1}" * (len(images) > 1)
            planes = tf.nn.relu(conv(layers, planes, layer.filters, layer.side, name, layer.stride))
        parts.append(flat(planes))
    return tf.concat(parts, axis=1)


def picture(x: Tensor, image: Image) -> Tensor:
    """[B, inputs] → [B, H, W, planes]. The frames of a stack become planes of one picture."""
    frames, height, width, channels = image.frames, image.height, image.width, image.channels
    stack = tf.reshape(x[:, image.columns], [-1, frames, height * width, channels])
    return tf.reshape(tf.transpose(stack, [0, 2, 1, 3]), [-1, height, width, frames * channels])


def flat(planes: Tensor) -> Tensor:
    """[B, H, W, planes] → [B, H·W·planes]."""
    return tf.reshape(planes, [-1, math.prod(planes.shape[1:])])
