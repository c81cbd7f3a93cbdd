"""The Q-network: dense or noisy layers, then a plain or a dueling head."""

import math
from collections.abc import Callable

from agents.settings import Settings
from agents.tf1 import Tensor, tf


class Layers:
    """Makes the layers of one pass through a network, in the current variable scope.

    Noisy layers take their numbers, in order, from the flat vector `noise` of N(0, 1) draws.
    """

    def __init__(self, settings: Settings, states: int | None, seed: Tensor, noise: Tensor) -> None:
        self.settings, self.states, self.seed = settings, states, seed
        if settings.noisy:
            # f(ε) = sign(ε)·√|ε|. XLA computes a quotient once, but a product once per weight.
            self.noise = noise / tf.maximum(tf.sqrt(tf.abs(noise)), 1e-30)
        self.layers_made = 0
        self.noise_used = 0

    def dense(self, x: Tensor, units: int, name: str) -> Tensor:
        """xW + b: [B, inputs] → [B, units].

        Where x holds state numbers [B], one-hot(x)·W is row x of W, so it is looked up.
        """
        one_hot = x.dtype.is_integer
        inputs = self.states if one_hot else x.shape[-1]
        assert inputs is not None
        scale = 1 / math.sqrt(inputs)
        with tf.variable_scope(name):
            w, b = self._weights(inputs, units, scale)
            if self.settings.noisy:
                w, b = self._add_noise(w, b, scale)
            return tf.nn.bias_add(tf.gather(w, x) if one_hot else tf.matmul(x, w), b)

    def _weights(self, inputs: int, units: int, scale: float) -> tuple[Tensor, Tensor]:
        self.layers_made += 1
        classic = self.settings.init == "classic"

        def draw(shape: list[int], **_: object) -> Tensor:
            seed = [self.seed, self.layers_made]
            if classic:
                return tf.random.stateless_normal(shape, seed, stddev=0.3)
            return tf.random.stateless_uniform(shape, seed, -scale, scale)

        w = tf.get_variable("w", [inputs, units], initializer=draw)
        b = tf.get_variable("b", [units], initializer=tf.constant_initializer(0.1 * classic))
        return w, b

    def _add_noise(self, w: Tensor, b: Tensor, scale: float) -> tuple[Tensor, Tensor]:
        """W + σ_w ⊙ f(εᵢₙ)f(εₒᵤₜ)ᵀ and b + σ_b ⊙ f(εₒᵤₜ) (Fortunato et al. 2018)."""
        first_sigma = tf.constant_initializer(self.settings.sigma * scale)
        sigma_w = tf.get_variable("sigma_w", w.shape, initializer=first_sigma)
        sigma_b = tf.get_variable("sigma_b", b.shape, initializer=first_sigma)
        noise_in, noise_out = self._take_noise(w.shape[0]), self._take_noise(w.shape[1])
        return w + sigma_w * (noise_in[:, None] * noise_out), b + sigma_b * noise_out

    def _take_noise(self, count: int) -> Tensor:
        """f(ε) of the next `count` draws."""
        self.noise_used += count
        return tf.slice(self.noise, [self.noise_used - count], [count])


# A network function: (observations, layers) → features [B, any width]. The head is added.
Network = Callable[[Tensor, Layers], Tensor]


def perceptron(x: Tensor, layers: Layers) -> Tensor:
    """The default network: ReLU layers of the sizes in `hidden`."""
    for depth, units in enumerate(layers.settings.hidden, start=1):
        x = tf.nn.relu(layers.dense(x, units, f"hidden_{depth}"))
    return x


def head(features: Tensor, layers: Layers, actions: int) -> Tensor:
    """Q-values [B, actions] or, if distributional, logits [B, actions, atoms]."""
    settings = layers.settings
    atoms = [settings.atoms] if settings.distributional else []

    def outputs(count: int, name: str) -> Tensor:
        flat = layers.dense(features, count * math.prod(atoms), name)
        return tf.reshape(flat, [-1, count, *atoms], name=f"{name}_out")

    if settings.dueling:
        return dueling(outputs(1, "value"), outputs(actions, "advantage"), settings.centred)
    return outputs(actions, "q")


def dueling(value: Tensor, advantage: Tensor, centred: bool) -> Tensor:
    """Q = V + A − meanₐ A (Wang et al. 2016): [B, 1] and [B, actions] → [B, actions].

    Uncentred, a constant can move between V and A without changing Q.
    """
    if centred:
        advantage -= tf.reduce_mean(advantage, axis=1, keepdims=True)
    return value + advantage
