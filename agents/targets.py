"""What Q(s, a) is moved towards, and the loss that moves it. B is the batch size."""

from collections.abc import Callable

from agents.replay import Batch
from agents.tf1 import Tensor, tf

# A target function: (batch, eval net at s′ [B, actions], target net at s′ [B, actions]) → [B].
Target = Callable[[Batch, Tensor, Tensor], Tensor]


def pick(values: Tensor, actions: Tensor) -> Tensor:
    """values[i, actions[i]] for every row i: [B, actions, ...] and [B] → [B, ...]."""
    rows = tf.range(tf.shape(values)[0])  # B is known only when the graph runs
    indices = tf.stack([rows, actions], axis=1, name="indices")  # [B, 2]
    return tf.gather_nd(values, indices, name="picked")


def best_action(q: Tensor, allowed: Tensor) -> Tensor:
    """argmaxₐ Q over the allowed actions: [B, actions] → [B]."""
    return tf.argmax(tf.where_v2(allowed > 0, q, q.dtype.min), axis=1, output_type=tf.int32)


def dqn_target(batch: Batch, q_eval_next: Tensor, q_next: Tensor) -> Tensor:
    """y = r + γ(1 − done)·maxₐ Q_target(s′, a) (Mnih et al. 2015)."""
    a_next = best_action(q_next, batch.allowed_next)
    return batch.r + batch.discount * pick(q_next, a_next)


def double_target(batch: Batch, q_eval_next: Tensor, q_next: Tensor) -> Tensor:
    """y = r + γ(1 − done)·Q_target(s′, argmaxₐ Q_eval(s′, a)) (van Hasselt et al. 2016)."""
    a_next = best_action(q_eval_next, batch.allowed_next)
    return batch.r + batch.discount * pick(q_next, a_next)


def td_loss(td_error: Tensor, kind: str) -> Tensor:
    """δ² or Huber's loss, which is ½δ² up to |δ| = 1 and |δ| − ½ beyond: [B] → [B]."""
    if kind == "mse":
        return tf.square(td_error)
    return tf.where_v2(tf.abs(td_error) <= 1, 0.5 * tf.square(td_error), tf.abs(td_error) - 0.5)


def weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    """meanᵢ wᵢ·lossᵢ. Both must be [B]: a [B, 1] would broadcast to [B, B]."""
    return tf.reduce_mean(tf.ensure_shape(weights, [None]) * tf.ensure_shape(losses, [None]))
