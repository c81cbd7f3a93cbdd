"""The agent's TensorFlow graph: placeholders, two nets, the loss and the optimiser.

Building it computes nothing. `session.run` does that later, on the arrays in a `feed_dict`.
"""

from typing import Any, NamedTuple

import numpy as np

from agents import noisy, optimism, targets
from agents.networks import Layers
from agents.parts import Parts
from agents.plumbing.scales import InputScale
from agents.plumbing.session import Variables, make_session, plain_errors
from agents.plumbing.spaces import Encoder
from agents.replay import Batch
from agents.tf1 import Tensor, tf


class Update(NamedTuple):
    """What one gradient step gives back."""

    loss: Tensor  # []
    errors: Tensor  # [B]  how far each transition's estimate was from its target


class QGraph:
    """A graph and a session of the agent's own, so that agents never collide."""

    layers_type, f_of_noise = Layers, staticmethod(noisy.f)  # The fused loop has quicker ones.

    def __init__(self, parts: Parts, encoder: Encoder, seed: int) -> None:
        self.parts, self.settings, self.encoder, self.seed = parts, parts.settings, encoder, seed
        self.network = parts.network  # `perceptron` in networks.py, unless the user has one
        self.graph = tf.Graph()
        with self.graph.as_default(), tf.device(self.settings.device):
            tf.set_random_seed(seed)
            self.scale_inputs = InputScale(self.settings, encoder)
            self.head = parts.make_head()  # `QHead` in networks.py, for plain Q-values
            self._build_placeholders()
            self._build_acting()
            self._build_learning()
            self.session = make_session(self.settings, encoder)
            self.variables = Variables(self.graph, self.session)  # reads and writes them by name
            initialize = tf.global_variables_initializer()
        self.graph.finalize()  # An op that is added by mistake in the loop now raises an error.
        self.run(initialize)
        self.run(self.first_copy)

    def _build_placeholders(self) -> None:
        inputs, actions, dtype = self.encoder.inputs, self.encoder.actions, self.encoder.dtype
        s, masks = tf.placeholder(dtype, [None, inputs], "s"), [None, actions]
        any_action = tf.ones([tf.shape(s)[0], actions])
        self.batch = Batch(
            s=s,
            a=tf.placeholder(tf.int32, [None], "a"),
            r=tf.placeholder(tf.float32, [None], "r"),
            s_next=tf.placeholder(dtype, [None, inputs], "s_next"),
            discount=tf.placeholder(tf.float32, [None], "discount"),
            allowed_next=tf.placeholder_with_default(any_action, masks, "allowed_next"),
            weight=tf.placeholder_with_default(tf.ones(tf.shape(s)[:1]), [None], "weight"),
        )
        self.lr = tf.placeholder(tf.float32, [], "lr")
        self.allowed = tf.placeholder_with_default(any_action, masks, "allowed")
        self.noise = tf.placeholder(tf.float32, [None], "noise")  # for a noisy net's acting
        self.noises = tf.placeholder(tf.float32, [3, None], "noises")  # and for its learning

    def _build_acting(self) -> None:
        self.outputs = self.net("eval_net", self.batch.s, self.noise)
        self.q = self.head.q_values(self.outputs)
        self.distribution = self.head.distribution(self.outputs)
        self.action = self.greedy_action(self.outputs, self.allowed)
        self.explore = self.parts.explorer(self)  # None, unless the user has a rule

    def _build_learning(self) -> None:
        self.update, self.train_op = self.build_update(self.batch, self.noises, self.lr)
        self.copy_op, self.first_copy = map(self.build_target_copy, (self.settings.tau, 1))

    def net(self, scope: str, s: Tensor, draws: Tensor) -> Tensor:
        """One pass through `eval_net` or `target_net`. Passes in one scope share weights."""
        noise = noisy.Noise(self.f_of_noise(draws), self.settings.sigma)  # Only --noisy reads it.
        layers = self.layers_type(self.settings, self.encoder.states, self.seed, noise)
        shared = {"reuse": tf.AUTO_REUSE, "use_resource": True, "auxiliary_name_scope": False}
        with tf.variable_scope(scope, **shared), tf.name_scope(f"{scope}/"):
            x = self.scale_inputs(s)
            outputs = self.head.outputs(self.network(x, layers), layers, self.encoder.actions)
            outputs = optimism.add_to(outputs, x, self.head, layers)  # if the settings ask for it
        self.noise_size = noise.used
        return outputs

    def greedy_action(self, outputs: Tensor, allowed: Tensor) -> Tensor:
        return targets.best_action(self.head.q_values(outputs, self.settings.risk), allowed)

    def build_update(self, batch: Batch, noises: Tensor, lr: Tensor) -> tuple[Update, tf.Operation]:
        """One gradient step of the eval net on `batch`. The names are for fetching."""
        q_eval = tf.identity(self.net("eval_net", batch.s, noises[0]), "q_eval")
        q_eval_next = tf.identity(self.net("eval_net", batch.s_next, noises[2]), "q_eval_next")
        q_next = tf.identity(self.net("target_net", batch.s_next, noises[1]), "q_next")

        # The head (`QHead` in networks.py) builds the target y from these, with targets.py.
        own = self.parts.own_losses(self, batch, noises)  # None, unless the user has a loss
        losses, errors = own or self.head.losses(batch, q_eval, q_eval_next, q_next)
        loss = targets.weighted_mean(losses, batch.weight)

        with tf.name_scope("train"):
            weights = self.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, "eval_net")
            gradients = self.parts.check_gradients(tf.gradients(loss, weights), weights)
            if self.settings.clip_norm:
                gradients, _ = tf.clip_by_global_norm(gradients, self.settings.clip_norm)
            adam = self.settings.optimizer == "adam"
            optimizer = tf.train.AdamOptimizer(lr) if adam else tf.train.RMSPropOptimizer(lr)
            # No weight may change while another's gradient still needs it.
            with tf.control_dependencies(gradients):
                step = optimizer.apply_gradients(zip(gradients, weights, strict=True))
            train_op = tf.group(step, optimism.direct_steps(loss, batch, lr, self.settings))
        return Update(loss * self.head.unit**2, errors), train_op  # in the rewards' own units

    def build_target_copy(self, tau: float) -> tf.Operation:
        """θ_target ← τ·θ_eval + (1 − τ)·θ_target. The usual τ of 1 makes it a plain copy."""
        pairs = Variables.pairs(self.graph, "target_net", "eval_net")
        blends = [(old, new if tau == 1 else tau * new + (1 - tau) * old) for old, new in pairs]
        return tf.group([tf.assign(target, blend) for target, blend in blends], name="copy")

    def act(self, s: Any, allowed: Any, noise: Any = None) -> Any:
        """The greedy action in each of the states `s`: [B]."""
        return self.run(self.action, self.feed_states(s, noise) | {self.allowed: allowed})

    def feed_states(self, s: Any, noise: Any = None) -> dict[Tensor, Any]:
        noise = np.zeros(self.noise_size) if noise is None else noise
        return {self.batch.s: s} | ({self.noise: noise} if self.settings.noisy else {})

    def feed(self, batch: Batch, noises: Any, lr: float) -> dict[Tensor, Any]:
        """The `feed_dict` for learning."""
        s, a, r, s_next, discount, allowed_next, weight = self.batch  # the placeholders
        feed_dict = {s: batch.s, a: batch.a, r: batch.r, s_next: batch.s_next}
        feed_dict |= {discount: batch.discount, self.lr: lr}
        # The other placeholders are left out where their defaults hold, or nothing reads them.
        if not np.all(batch.weight == 1):
            feed_dict[weight] = batch.weight
        if self.settings.noisy:
            feed_dict[self.noises] = noises
        if not batch.allowed_next.all():
            feed_dict[allowed_next] = batch.allowed_next
        return feed_dict

    def train(self, feed_dict: dict[Tensor, Any]) -> Update:
        """Run the ops that `build_update` made."""
        loss, errors, _ = self.run([*self.update, self.train_op], feed_dict)
        return Update(loss, errors)

    def run(self, fetches: Any, feed_dict: dict[Tensor, Any] | None = None) -> Any:
        with plain_errors():
            return self.session.run(fetches, feed_dict)
