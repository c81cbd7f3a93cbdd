"""Munchausen DQN (Vieillard et al. 2020): --loss examples.munchausen:loss

With π = softmax(Q_target/τ), the target adds the scaled log-policy to the reward:

    y = r + α·max(τ·log π(a | s), floor) + γ·τ·log Σ exp(Q_target(s′, ·)/τ)
"""

from typing import Any

from agents.replay import Batch
from agents.targets import pick
from agents.tf1 import Tensor, tf


def loss(
    batch: Batch, eval_net: Any, target_net: Any,
    temperature: float = 0.03, alpha: float = 0.9, floor: float = -1.0,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    log_pi = tf.nn.log_softmax(target_net(batch.s) / temperature)
    bonus = alpha * tf.maximum(temperature * pick(log_pi, batch.a), floor)
    q_next = tf.where_v2(batch.allowed_next > 0, target_net(batch.s_next), -1e30)
    soft_value = temperature * tf.reduce_logsumexp(q_next / temperature, axis=1)
    td_error = batch.r + bonus + batch.discount * soft_value - pick(eval_net(batch.s), batch.a)
    return tf.square(td_error), td_error
