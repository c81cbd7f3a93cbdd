"""Exploring by optimism (Sutton & Barto 2018, section 2.6).

If every Q-value begins too high, a move looks best until it has been tried. Hidden layers spoil
this, because what they learn about one move lowers the untried ones too. The direct path gives
each state and action a weight of its own, which takes up the error before they do.
"""

from typing import Any

from agents.networks import Layers
from agents.replay import Batch
from agents.settings import Settings
from agents.tf1 import Tensor, tf

CONFIDENCE = 8.0  # This logit leaves 2% of the mass to 50 other atoms.


def add_to(outputs: Tensor, s: Tensor, head: Any, layers: Layers) -> Tensor:
    """Q(s, a) = network(s, a) + D[s, a] + optimism. For C51, the three are logits."""
    settings, each_state = layers.settings, outputs.shape[1:]
    if settings.direct_lr and layers.states:
        shape, zeros = [layers.states, each_state.num_elements()], tf.zeros_initializer()
        d = tf.get_variable("direct/w", shape, initializer=zeros, trainable=False)
        outputs += tf.reshape(tf.gather(d, s), [-1, *each_state]) * head.unit
    if settings.optimism and settings.distributional:
        nearest_atom = tf.argmin(tf.abs(head.z - settings.optimism))
        return outputs + CONFIDENCE * tf.one_hot(nearest_atom, settings.atoms)
    return outputs + settings.optimism if settings.optimism else outputs


def direct_steps(loss: Tensor, batch: Batch, lr: Tensor, settings: Settings) -> list[Any]:
    """D[s] ← D[s] − α·(the mean gradient of the batch's transitions from s), if there is a D.

    Adam would move a rarely seen weight equally far for any error. Plain gradient descent moves
    it as a table does: under the squared loss, α = ½ takes Q(s, a) all the way to its target.
    """
    alpha, steps = settings.direct_lr * lr / settings.lr, []  # It decays as `lr` does.
    for d in tf.global_variables("eval_net/direct"):
        (gradient,) = tf.gradients(loss, d)  # of the batch's mean, with a row for each transition
        s = gradient.indices
        repeats = tf.gather(tf.unsorted_segment_sum(tf.ones_like(s), s, d.shape[0]), s)
        sizes = alpha * tf.cast(tf.size(batch.a), tf.float32) / tf.cast(repeats, tf.float32)
        steps.append(d.scatter_sub(tf.IndexedSlices(sizes[:, None] * gradient.values, s)))
    return steps
