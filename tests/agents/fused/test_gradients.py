"""The compiled side's gradients are TensorFlow's own."""

import numpy as np
import pytest

from agents.fused.gradients import fast_gradients
from agents.tf1 import tf


@pytest.mark.parametrize("transpose_a", [False, True])
@pytest.mark.parametrize("transpose_b", [False, True])
def test_the_gradient_of_a_product(transpose_a, transpose_b):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 3)), rng.normal(size=(3, 5))
    with tf.Graph().as_default(), tf.Session() as session:
        inputs = [tf.constant(a.T if transpose_a else a), tf.constant(b.T if transpose_b else b)]
        usual = tf.matmul(*inputs, transpose_a, transpose_b)
        with fast_gradients():
            fast = tf.matmul(*inputs, transpose_a, transpose_b)
        theirs, ours = session.run([tf.gradients(tf.sin(y), inputs) for y in (usual, fast)])
    for expected, gradient in zip(theirs, ours, strict=True):
        np.testing.assert_allclose(gradient, expected)
