"""The agent's TensorFlow graph: two nets, the target, the loss and the optimiser.

`build_action`, `build_update` and `build_target_copy` are the one copy of the maths. Here
they are applied to placeholders, and the fused driver applies them inside its loop.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from agents import c51, targets
from agents.networks import Layers, Network, head
from agents.replay import Batch
from agents.settings import Settings
from agents.spaces import Coding
from agents.targets import best_action, pick
from agents.tf1 import Tensor, plain_errors, tf

INPUT_LIMIT = 50.0  # in spreads; it guards the net until the next calibration


class Update(NamedTuple):
    """What one gradient step gives back."""

    loss: Tensor  # []
    errors: Tensor  # [B]  TD errors or, if distributional, KL divergences
    clipped: Tensor  # []  target mass outside the support


class QGraph:
    """A graph and a session of the agent's own, so that agents never collide."""

    def __init__(
        self,
        settings: Settings,
        coding: Coding,
        network: Network,
        target: targets.Target,
        seed: int,
    ) -> None:
        self.settings, self.coding, self.network, self.target = settings, coding, network, target
        self.graph = tf.Graph()
        with self.graph.as_default():
            tf.set_random_seed(seed)  # for variables that a user's network function makes
            self._build_placeholders()
            self._build_calibration()
            self._build_optimizer()
            self.outputs = self.net("eval_net", self.s, self.noise)
            self.q = self.q_values(self.outputs)
            self.probabilities = tf.nn.softmax(self.outputs)  # of use if distributional
            self.action = self.build_action(self.s, self.allowed, self.noise)
            self.update, self.train_op = self.build_update(self.batch, self.noises, self.lr)
            with tf.control_dependencies([self.train_op]):
                loss, errors, clipped = self.update
                self._results = tf.concat([[loss, clipped], errors], axis=0)
            self.copy_op = self.build_target_copy()
            self.variables = tf.global_variables()
            self.init_op = tf.global_variables_initializer()
        # The ops are small, so they run on the calling thread.
        config = tf.ConfigProto(inter_op_parallelism_threads=-1, device_count={"GPU": 0})
        # On graphs of this size, Grappler's rewriting costs more time than it saves.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        self.session = tf.Session(graph=self.graph, config=config)

    def _build_placeholders(self) -> None:
        """Each entry of a `feed_dict` is slow, so an update is fed as the columns of one table.

        Every part of it has a name, and can be fed by itself too.
        """
        inputs, actions = self.coding.inputs, self.coding.actions
        widths = [inputs, 1, 1, inputs, 1, actions, 1, 1]
        self.table = tf.placeholder(tf.float32, [None, sum(widths)], "table")
        s, a, r, s_next, discount, allowed_next, weight, lr = tf.split(self.table, widths, axis=1)
        self.batch = Batch(
            s=tf.identity(s, "s"),
            a=tf.cast(tf.squeeze(a, 1), tf.int32, "a"),
            r=tf.squeeze(r, 1, "r"),
            s_next=tf.identity(s_next, "s_next"),
            discount=tf.squeeze(discount, 1, "discount"),
            allowed_next=tf.identity(allowed_next, "allowed_next"),
            weight=tf.squeeze(weight, 1, "weight"),
        )
        self.lr = tf.identity(lr[0, 0], "lr")
        self.s = self.batch.s
        self.allowed = tf.placeholder_with_default(
            tf.ones([1, actions]), [None, actions], "allowed"
        )
        self.noise = tf.placeholder(tf.float32, [None], "noise")  # for acting
        self.noises = tf.placeholder(tf.float32, [2, None], "noises")  # for the two nets
        self.seed = tf.placeholder(tf.int64, [], "seed")  # for the first weights

    def _build_calibration(self) -> None:
        """The scales that `Calibration` sets."""

        def fixed(name: str, value: Any) -> tf.Variable:
            return tf.Variable(value, False, name=name, dtype=tf.float32, use_resource=True)

        if self.settings.normalize:
            self.centre = fixed("centre", np.zeros(self.coding.inputs))
            self.spread = fixed("spread", np.ones(self.coding.inputs))
            self.input_limit = fixed("input_limit", INPUT_LIMIT)
        self.reward_unit = fixed("reward_unit", 1.0) if self.settings.scale_rewards else 1.0
        if self.settings.distributional:
            low, high = self.settings.support or (-1.0, 1.0)
            self.z = fixed("z", np.linspace(low, high, self.settings.atoms))

    def _build_optimizer(self) -> None:
        adam = self.settings.optimizer == "adam"
        optimizer = tf.train.AdamOptimizer if adam else tf.train.RMSPropOptimizer
        self._lr_in_use = self.lr
        self.optimizer = optimizer(learning_rate=lambda: self._lr_in_use)

    def net(self, scope: str, s: Tensor, noise: Tensor) -> Tensor:
        """One pass through `eval_net` or `target_net`. Passes in one scope share weights."""
        if self.coding.states:
            s = tf.cast(s[:, 0], tf.int32)
        elif self.settings.normalize:
            s = tf.clip_by_value(
                (s - self.centre) / self.spread, -self.input_limit, self.input_limit
            )
        layers = Layers(self.settings, self.coding.states, self.seed, noise)
        shared = {"reuse": tf.AUTO_REUSE, "use_resource": True, "auxiliary_name_scope": False}
        with tf.variable_scope(scope, **shared), tf.name_scope(f"{scope}/"):
            outputs = head(self.network(s, layers), layers, self.coding.actions)
        self.noise_size = layers.noise_used
        return outputs if self.settings.distributional else outputs * self.reward_unit

    def weights(self, scope: str) -> list[tf.Variable]:
        return self.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope)

    def q_values(self, outputs: Tensor, risk: float = 0.0) -> Tensor:
        """A net's outputs as one number for each action: [B, actions]."""
        if self.settings.distributional:
            return c51.worth(tf.nn.softmax(outputs), self.z.value(), risk)
        return outputs

    def build_action(self, s: Tensor, allowed: Tensor, noise: Tensor) -> Tensor:
        """The greedy actions: [B]."""
        outputs = self.net("eval_net", s, noise)
        return best_action(self.q_values(outputs, self.settings.risk), allowed)

    def build_update(self, batch: Batch, noises: Tensor, lr: Tensor) -> tuple[Update, tf.Operation]:
        """One gradient step of the eval net on `batch`."""
        q_eval = self.net("eval_net", batch.s, noises[0])
        q_eval_next = self.net("eval_net", batch.s_next, noises[0])
        q_next = self.net("target_net", batch.s_next, noises[1])

        build_losses = self._c51_losses if self.settings.distributional else self._td_losses
        losses, errors, clipped = build_losses(batch, q_eval, q_eval_next, q_next)
        loss = targets.weighted_mean(losses, batch.weight)

        # Named, so that --explain can fetch them.
        tf.identity(q_eval, "q_eval")
        tf.identity(q_eval_next, "q_eval_next")
        tf.identity(q_next, "q_next")
        shown = loss if self.settings.distributional else loss * tf.square(self.reward_unit)
        return Update(shown, errors, clipped), self._build_train_op(loss, lr)

    def _td_losses(
        self, batch: Batch, q_eval: Tensor, q_eval_next: Tensor, q_next: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        with tf.variable_scope("q_target"):
            y = tf.ensure_shape(self.target(batch, q_eval_next, q_next), [None])
            q_target = tf.stop_gradient(y, name="y")
        td_error = (q_target - pick(q_eval, batch.a)) / self.reward_unit
        return targets.td_loss(td_error, self.settings.loss), td_error, tf.constant(0.0)

    def _c51_losses(
        self, batch: Batch, logits: Tensor, eval_logits_next: Tensor, logits_next: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        z = self.z.value()
        with tf.variable_scope("q_target"):
            chooser = eval_logits_next if self.settings.double else logits_next
            a_next = best_action(self.q_values(chooser, self.settings.risk), batch.allowed_next)
            p_next = tf.nn.softmax(pick(logits_next, a_next), name="p_next")  # [B, atoms]
            returns = batch.r[:, None] + batch.discount[:, None] * z  # r + γ(1 − done)·z
            tf.identity(returns, "returns")
            q_target = tf.stop_gradient(c51.project(returns, p_next, z), name="y")
        losses, kl = c51.cross_entropy_and_kl(q_target, pick(logits, batch.a))
        return losses, kl, c51.clipped_mass(returns, p_next, z)

    def _build_train_op(self, loss: Tensor, lr: Tensor) -> tf.Operation:
        with tf.name_scope("train"):
            weights = self.weights("eval_net")
            # A looked-up row has a sparse gradient. Dense, it updates as one-hot inputs would.
            gradients = [tf.convert_to_tensor(g) for g in tf.gradients(loss, weights)]
            if self.settings.clip_norm:
                gradients, _ = tf.clip_by_global_norm(gradients, self.settings.clip_norm)
            self._lr_in_use = lr
            # No weight may change while another's gradient still needs it.
            with tf.control_dependencies(gradients):
                return self.optimizer.apply_gradients(zip(gradients, weights, strict=True))

    def build_target_copy(self) -> tf.Operation:
        """θ_target ← θ_eval."""
        everything = self.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
        sources = {variable.op.name: variable for variable in everything}
        pairs = [
            (variable, sources[variable.op.name.replace("target_net", "eval_net", 1)])
            for variable in self.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, "target_net")
        ]
        return tf.group([tf.assign(target, source) for target, source in pairs], name="copy")

    def feed(self, batch: Batch, noises: np.ndarray, lr: float) -> dict[Tensor, Any]:
        """The `feed_dict` of one update."""
        table = np.column_stack([*batch, np.full(len(batch.a), lr)])
        return {self.table: table} | ({self.noises: noises} if self.settings.noisy else {})

    def train(self, feed_dict: dict[Tensor, Any]) -> Update:
        """Run `train_op`. The parts of `update` come back as one vector: each fetch is slow."""
        results = self.run(self._results, feed_dict)
        return Update(loss=results[0], clipped=results[1], errors=results[2:])

    def run(self, fetches: Any, feed_dict: dict[Tensor, Any]) -> Any:
        """`sess.run`. From the first call on, the graph is closed to new ops."""
        self.graph.finalize()
        with plain_errors():
            return self.session.run(fetches, feed_dict)

    def initialize(self, seed: int) -> None:
        with plain_errors():
            self.session.run(self.init_op, {self.seed: seed})
            self.session.run(self.copy_op)

    def restart_optimizer(self) -> None:
        with self.graph.as_default():
            self.session.run([variable.initializer for variable in self.optimizer.variables()])

    def read_variables(self, *names: str) -> dict[str, np.ndarray]:
        """Both nets, the optimiser's state and the scales, by name; or only those named."""
        by_name = {variable.op.name: variable for variable in self.variables}
        return self.session.run({name: by_name[name] for name in names or by_name})

    def read_last_layers(self) -> dict[str, np.ndarray]:
        pattern = r"(eval|target)_net/(q|value|advantage)/(sigma_)?[wb]"
        names = (variable.op.name for variable in self.variables)
        return self.read_variables(*(name for name in names if re.fullmatch(pattern, name)))

    def write_variables(self, values: dict[str, np.ndarray]) -> None:
        """Set the named variables, by feeding their initialisers."""
        by_name = {variable.op.name: variable.initializer for variable in self.variables}
        feed = {by_name[name].inputs[1]: value for name, value in values.items()}
        self.session.run([by_name[name] for name in values], feed)
