"""Noisy nets (Fortunato et al. 2018): exploring through noise on the weights.

Unlike the paper, biases start at 0, and the first layer is noisy too.
"""

from agents.tf1 import Tensor, tf


def f(epsilon: Tensor) -> Tensor:
    """f(ε) = sign(ε)·√|ε|, for ε from N(0, 1)."""
    return tf.sign(epsilon) * tf.sqrt(tf.abs(epsilon))


class Noise:
    """The noise of one pass. Its layers take theirs, in order, from one vector of f(ε)."""

    def __init__(self, f_of_draws: Tensor, sigma: float) -> None:
        self.values, self.sigma, self.used = f_of_draws, sigma, 0

    def add_to(self, w: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        """W + σ_w ⊙ f(εᵢₙ)f(εₒᵤₜ)ᵀ and b + σ_b ⊙ f(εₒᵤₜ), where each σ is learned."""
        inputs, outputs = w.shape
        first_sigma = tf.constant_initializer(self.sigma * inputs**-0.5)
        sigma_w = tf.get_variable("sigma_w", w.shape, initializer=first_sigma)
        sigma_b = tf.get_variable("sigma_b", b.shape, initializer=first_sigma)
        noise_in, noise_out = self._take(inputs), self._take(outputs)
        return w + sigma_w * (noise_in[:, None] * noise_out), b + sigma_b * noise_out

    def _take(self, count: int) -> Tensor:
        self.used += count
        return tf.slice(self.values, [self.used - count], [count])
