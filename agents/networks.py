"""The Q-network: dense layers, and then a head that gives a Q-value for each action."""

import math

from agents import targets
from agents.noisy import Noise
from agents.plumbing.scales import scale_variable
from agents.replay import Batch
from agents.settings import Settings
from agents.tf1 import Tensor, tf


class Layers:
    """Makes the layers of one pass through a network, in the current variable scope."""

    matmul, conv2d = staticmethod(tf.matmul), staticmethod(tf.nn.conv2d)  # or fused/layers.py

    def __init__(self, settings: Settings, states: int | None, seed: int, noise: Noise) -> None:
        self.settings, self.states, self.seed, self.noise = settings, states, seed, noise
        self.layers_made = 0

    def dense(self, x: Tensor, units: int, name: str) -> Tensor:
        """xW + b: [B, inputs] → [B, units].

        Where x holds state numbers [B], one-hot(x)·W is row x of W.
        """
        is_numbered = x.dtype.is_integer
        with tf.variable_scope(name):
            w, b = self.weights(self.states if is_numbered else x.shape[-1], units)
            if self.settings.noisy:
                w, b = self.noise.add_to(w, b)
            return tf.nn.bias_add(tf.gather(w, x) if is_numbered else self.matmul(x, w), b)

    def weights(self, inputs: Tensor, units: int) -> tuple[Tensor, Tensor]:
        self.layers_made += 1
        classic, seed = self.settings.init == "classic", [self.seed, self.layers_made]

        def draw(shape: list[int], **_: object) -> Tensor:
            if classic:
                return tf.random.stateless_normal(shape, seed, stddev=0.3)
            return tf.random.stateless_uniform(shape, seed, -(inputs**-0.5), inputs**-0.5)

        w = tf.get_variable("w", [inputs, units], initializer=draw)
        b = tf.get_variable("b", [units], initializer=tf.constant_initializer(0.1 * classic))
        return w, b


def perceptron(x: Tensor, layers: Layers) -> Tensor:
    """The default network: ReLU layers of the sizes in `hidden`."""
    for depth, units in enumerate(layers.settings.shared_layers, start=1):
        x = tf.nn.relu(layers.dense(x, units, f"hidden_{depth}"))
    return x


def last_layer(features: Tensor, layers: Layers, actions: int, *each: int) -> Tensor:
    """[B, any width] → [B, actions, *each]."""
    settings = layers.settings

    def outputs(count: int, name: str) -> Tensor:
        x = features
        if settings.dueling and settings.streams:  # V and A each have a hidden layer of their own.
            x = tf.nn.relu(layers.dense(x, settings.hidden[-1], f"{name}_hidden"))
        flat = layers.dense(x, count * math.prod(each), name)
        return tf.reshape(flat, [-1, count, *each], name=f"{name}_out")

    if settings.dueling:
        value, advantage = outputs(1, "value"), outputs(actions, "advantage")
        return dueling(value, advantage, settings.centred)
    return outputs(actions, "q")


def dueling(value: Tensor, advantage: Tensor, centred: bool) -> Tensor:
    """Q = V + A − meanₐ A (Wang et al. 2016): [B, 1] and [B, actions] → [B, actions].

    Uncentred, a constant can move between V and A without changing Q. Unlike the paper, we
    do not scale the shared layers' gradient by 1/√2.
    """
    if centred:
        advantage -= tf.reduce_mean(advantage, axis=1, keepdims=True)
    return value + advantage


class QHead:
    """The plain head, whose outputs are the Q-values themselves. C51 and QR-DQN have others."""

    def __init__(self, settings: Settings, target: targets.Target | None) -> None:
        self.settings = settings
        self.target = target or (targets.double_target if settings.double else targets.dqn_target)
        # The net counts in units of a typical reward, so that it learns alike at any scale.
        self.unit = scale_variable("reward_unit", 1.0) if settings.scale_rewards else 1.0

    def outputs(self, features: Tensor, layers: Layers, actions: int) -> Tensor:
        return last_layer(features, layers, actions) * self.unit

    def q_values(self, outputs: Tensor, risk: float = 0.0) -> Tensor:
        return outputs

    def distribution(self, outputs: Tensor) -> None:
        return None

    def losses(
        self, batch: Batch, q_eval: Tensor, q_eval_next: Tensor, q_next: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each loss and TD error δ = y − Q_eval(s, a): [B] each. `q_next` is Q_target(s′, ·)."""
        with tf.variable_scope("q_target"):
            y = tf.ensure_shape(self.target(batch, q_eval_next, q_next), [None])
            y = tf.stop_gradient(y, name="y")  # The optimiser must not move the target.
        td_error = (y - targets.pick(q_eval, batch.a)) / self.unit
        return targets.td_loss(td_error, self.settings.loss), td_error
