"""The parts of an agent that a user can replace. docs/tutorial/17-your-own-idea.md shows each."""

from functools import partial
from typing import Any

import numpy as np

from agents import convolutions
from agents.c51 import C51Head
from agents.networks import Layers, QHead, perceptron
from agents.plumbing.draws import Acting
from agents.plumbing.errors import BadPart, PartFailed
from agents.plumbing.guards import Guarded, check_shape
from agents.plumbing.images import pieces, usual_hidden
from agents.plumbing.naming import find_parts
from agents.plumbing.observations import images_in
from agents.plumbing.onednn import never_on_one_row
from agents.quantile import QuantileHead
from agents.replay import Batch
from agents.settings import Settings
from agents.tf1 import Tensor, tf

NO_ACTION = -1  # what an exploration rule draws if its chances are none


class Parts:
    """Takes the user's parts out of `DQN`'s keywords, and makes its settings from the rest."""

    def __init__(self, keywords: dict[str, Any], observation_space: Any) -> None:
        self.functions, others = find_parts(keywords)
        self.own = {name: Guarded(name, given) for name, given in self.functions.items() if given}
        others.setdefault("normalize", "network" not in self.own)  # It gets the raw inputs.
        conv = Settings(**others).conv
        self.images = images_in(observation_space, conv)
        self.settings = settings = Settings(**usual_hidden(self.images, conv) | others)
        if settings.distributional or settings.quantile:
            for name in self.own.keys() & {"target", "loss", "head"}:
                raise self.own[name].error("does not go with a distributional or a quantile agent")
        if "loss" in self.own and "target" in self.own:
            raise self.own["target"].error("is of no use beside a loss, which makes its own")

    def network(self, x: Tensor, layers: Layers) -> Tensor:
        if self.images:
            return never_on_one_row(partial(self._features, layers=layers), x)
        return self._features(x, layers)

    def _features(self, x: Tensor, layers: Layers) -> Tensor:
        network = self.own.get("network")
        if self.images and not (network and self.settings.conv == "auto"):
            x = convolutions.features(x, layers, self.images)
        elif self.images and len(pieces(self.images, x.shape[1])) == 1:
            x = convolutions.picture(x, self.images[0])
        if not network:
            return perceptron(x, layers)
        features = _flat_if_picture(network(x, MoreLayers(layers)))
        is_numbers = features is x and x.dtype.is_integer  # A dense layer looks these up.
        return features if is_numbers else check_shape(network, features, ["B", "width"])

    def make_head(self) -> Any:
        settings, target = self.settings, self._target if "target" in self.own else None
        if "head" in self.own:
            return _GuardedHead(self.own["head"], settings, target)
        if settings.distributional:
            return C51Head(settings)
        return (QuantileHead if settings.quantile else QHead)(settings, target)

    def _target(self, *arguments: Tensor) -> Tensor:
        return check_shape(self.own["target"], self.own["target"](*arguments), ["B"])

    def own_losses(self, graph: Any, batch: Batch, noises: Tensor) -> Any:
        """The losses and errors of the user's loss, which works in the rewards' own units."""
        if not (loss := self.own.get("loss")):
            return None

        def q_values(scope: str, noise: Tensor, s: Tensor) -> Tensor:
            check_shape(loss, s, ["B", graph.encoder.inputs], "passes a net states of the shape")
            with tf.variable_scope(outermost, auxiliary_name_scope=False):
                q = graph.head.q_values(graph.net(scope, s, noise))
            return q if scope == "eval_net" else tf.stop_gradient(q)

        outermost = tf.get_variable_scope()
        nets = partial(q_values, "eval_net", noises[0]), partial(q_values, "target_net", noises[1])
        discounts = tf.broadcast_to(batch.discount, tf.shape(batch.r))
        s, s_next = (tf.cast(x, graph.encoder.float_type) for x in (batch.s, batch.s_next))
        given = batch._replace(s=s, s_next=s_next, discount=discounts)
        losses, errors = _pair(loss, loss(given, *nets))
        return losses / graph.head.unit**2, errors / graph.head.unit

    def check_gradients(self, gradients: list[Any], weights: list[tf.Variable]) -> list[Tensor]:
        """Each weight must have one. Those of looked-up rows come back dense."""
        for weight, gradient in zip(weights, gradients, strict=True):
            if gradient is None:
                raise BadPart(f"{weight.op.name} gets no gradient: check {self.names}")
        return [tf.convert_to_tensor(gradient) for gradient in gradients]

    @property
    def names(self) -> str:
        return " and ".join(part.name for part in self.own.values())

    def explore(self, q: Tensor, allowed: Tensor, epsilon: Tensor, uniform: Tensor) -> Tensor:
        """An action, drawn with the chances that the user's rule gives: [1, actions] each → []."""
        rule = self.own["explore"]
        chances = rule(q, allowed, tf.cast(epsilon, tf.float32))
        chances = check_shape(rule, chances, ["B", q.shape[1]])[0] * allowed[0]
        total = tf.reduce_sum(chances)
        are_usable = tf.reduce_all(chances >= 0) & (total > 0) & tf.is_finite(total)
        return tf.where_v2(are_usable, draw_action(chances, uniform), NO_ACTION)

    def explorer(self, graph: Any) -> Any:
        """`explore` for the Python driver: (s, allowed, draw, noise) → action. Or else None."""
        if "explore" not in self.own:
            return None
        epsilon, uniform = tf.placeholder(tf.float64, []), tf.placeholder(tf.float64, [])
        q = graph.head.q_values(graph.outputs, self.settings.risk)
        action = self.explore(q, graph.allowed, epsilon, uniform)

        def choose(s: np.ndarray, allowed: np.ndarray, draw: Acting, noise: np.ndarray) -> Any:
            feed_dict = {graph.allowed: allowed[None], epsilon: draw.epsilon, uniform: draw.uniform}
            return self.checked(graph.run(action, graph.feed_states(s[None], noise) | feed_dict))

        return choose

    def checked(self, actions: Any) -> Any:
        if "explore" in self.own and np.any(actions == NO_ACTION):
            name = self.own["explore"].name
            raise PartFailed(f"{name} gave chances that are NaN, negative or all 0")
        return actions


def draw_action(chances: Tensor, uniform: Tensor) -> Tensor:
    """In proportion to `chances` [actions], given a random number in [0, 1)."""
    counted = tf.cumsum(tf.cast(chances, tf.float64))
    return tf.reduce_sum(tf.cast(counted <= uniform * counted[-1], tf.int32))


class MoreLayers:
    """What a user's network function is given: `dense`, and more that ideas need."""

    def __init__(self, layers: Layers) -> None:
        self._layers, self.settings, self.states = layers, layers.settings, layers.states

    def dense(self, x: Tensor, units: int, name: str) -> Tensor:
        """xW + b. A picture is flattened first."""
        return self._layers.dense(_flat_if_picture(x), units, name)

    def conv(self, x: Tensor, filters: int, side: int, name: str, stride: int = 1) -> Tensor:
        """[B, H, W, planes] → [B, H′, W′, filters], with no padding."""
        if x.shape.rank != 4 or side > min(x.shape[1:3]):
            raise ValueError(
                f"{name} needs pictures [B, H, W, planes] of {side}x{side} or more, not {x.shape}"
            )
        return convolutions.conv(self._layers, x, filters, side, name, stride)

    def variable(self, name: str, shape: list[int], value: float = 0.0) -> Tensor:
        """A weight that each net has its own copy of, and that starts as `value`."""
        return tf.get_variable(name, shape, initializer=tf.constant_initializer(value))

    def layer_norm(self, x: Tensor, name: str) -> Tensor:
        """gain·(x − mean)/√(variance + 1e-5) + bias, over each row (Ba et al. 2016)."""
        centred, width = x - tf.reduce_mean(x, axis=-1, keepdims=True), [x.shape[-1]]
        variance = tf.reduce_mean(tf.square(centred), axis=-1, keepdims=True)
        gain, bias = self.variable(f"{name}/gain", width, 1), self.variable(f"{name}/bias", width)
        return gain * centred * tf.rsqrt(variance + 1e-5) + bias

    def one_hot(self, x: Tensor) -> Tensor:
        """State numbers [B] → [B, states]."""
        return tf.one_hot(x, self.states)


def _flat_if_picture(x: Any) -> Any:
    return convolutions.flat(x) if tf.is_tensor(x) and x.shape.rank == 4 else x


class _GuardedHead:
    """A user's head, with each call checked."""

    def __init__(self, part: Guarded, *arguments: Any) -> None:
        self._part, self._head = part, part(*arguments)

    def __getattr__(self, name: str) -> Any:
        member = self._part.run(getattr, self._head, name)
        return partial(self._part.run, member) if callable(member) else member

    def q_values(self, outputs: Tensor, risk: float = 0.0) -> Tensor:
        q = self.__getattr__("q_values")(outputs, risk)
        return check_shape(self._part, q, ["B", "actions"])

    def losses(self, *arguments: Tensor) -> tuple[Tensor, Tensor]:
        return _pair(self._part, self.__getattr__("losses")(*arguments))


def _pair(part: Guarded, result: Any) -> tuple[Tensor, Tensor]:
    if not (isinstance(result, tuple | list) and len(result) == 2):
        raise part.error("must return two things: the losses and the TD errors")
    return check_shape(part, result[0], ["B"]), check_shape(part, result[1], ["B"])
