"""The compiled side's gradients are TensorFlow's own."""

import numpy as np
import pytest

from agents.fused.gradients import fast_gradients, matmul
from agents.fused.layers import conv2d
from agents.targets import pick
from agents.tf1 import tf
from agents.threads import ONE_KERNEL


def assert_same_values_and_gradients(outputs, inputs):
    with tf.Session() as session:
        theirs, ours = session.run([[y, *tf.gradients(tf.sin(y), inputs)] for y in outputs])
    for expected, values in zip(theirs, ours, strict=True):
        np.testing.assert_allclose(values, expected, atol=1e-4)


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [tf.constant(rng.normal(size=shape), tf.float32) for shape in shapes]


@pytest.fixture(autouse=True)
def in_a_graph_for_one_kernel():
    with tf.Graph().as_default():
        tf.add_to_collection(ONE_KERNEL, True)
        yield


@pytest.mark.parametrize(
    "sides", [(2, 3, 5), (32, 64, 64), (70, 40, 33), (200, 5, 140), (2, 3, 4, 5)]
)
def test_a_product_in_blocks(sides):
    inputs = normal(sides[:-1], sides[-2:])
    assert_same_values_and_gradients([tf.matmul(*inputs), matmul(*inputs)], inputs)


@pytest.mark.parametrize(
    "gather",
    [
        lambda values: pick(values, tf.constant([2, 0, 2])),
        lambda values: pick(tf.reshape(values, [3, 2, 2]), tf.constant([1, 0, 1])),
        lambda values: tf.gather_nd(values, tf.stack([tf.range(2, -1, -1), [1, 1, 3]], axis=1)),
        lambda values: tf.gather_nd(values, [[0, 1], [0, 1]]),
    ],
)
def test_picking(gather):
    (values,) = normal((3, 4))
    usual = gather(values)
    with fast_gradients():
        fast = gather(values)
    assert_same_values_and_gradients([usual, fast], [values])


@pytest.mark.parametrize(("side", "stride"), [(1, 1), (3, 1), (3, 2), (2, 3), (7, 4)])
def test_a_product_of_patches_is_a_convolution(side, stride):
    inputs = normal((2, 7, 10, 3), (side, side, 3, 4))
    outputs = [function(*inputs, stride, "VALID") for function in (tf.nn.conv2d, conv2d)]
    assert_same_values_and_gradients(outputs, inputs)
