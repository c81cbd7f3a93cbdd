"""QR-DQN (Dabney et al. 2018): N quantiles θ of the return, each with a probability of 1/N."""

import numpy as np

from agents.networks import Layers, QHead, last_layer
from agents.replay import Batch
from agents.targets import best_action, pick, td_loss
from agents.tf1 import Tensor, tf


def levels(count: int) -> np.ndarray:
    """τᵢ = (i + ½)/N: the share of the returns that lies below θᵢ."""
    return (np.arange(count, dtype=np.float32) + 0.5) / count


class QuantileHead(QHead):
    """Its outputs are returns: [B, actions, N]."""

    def outputs(self, features: Tensor, layers: Layers, actions: int) -> Tensor:
        return last_layer(features, layers, actions, self.settings.atoms) * self.unit

    def q_values(self, quantiles: Tensor, risk: float = 0.0) -> Tensor:
        """mean − risk·std: [B, actions, N] → [B, actions]."""
        q = tf.reduce_mean(quantiles, axis=-1)
        return q - risk * tf.math.reduce_std(quantiles, axis=-1) if risk else q

    def losses(
        self, batch: Batch, quantiles: Tensor, eval_next: Tensor, target_next: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each transition's loss, and that loss per quantile as its error: [B] each."""
        with tf.variable_scope("q_target"):
            chooser = eval_next if self.settings.double else target_next
            a_next = best_action(self.q_values(chooser, self.settings.risk), batch.allowed_next)
            y = batch.r[:, None] + batch.discount[:, None] * pick(target_next, a_next)
            y = tf.stop_gradient(y, name="y")  # [B, N]
        theta = pick(quantiles, batch.a)
        losses = quantile_loss(y / self.unit, theta / self.unit, self.settings.kappa)
        return losses, losses / self.settings.atoms


def quantile_loss(y: Tensor, theta: Tensor, kappa: float) -> Tensor:
    """Σᵢ meanⱼ |τᵢ − 1[δᵢⱼ < 0]|·Huber_κ(δᵢⱼ)/κ, where δᵢⱼ = yⱼ − θᵢ: [B, N] each → [B].

    A target above θᵢ pulls it up with the weight τᵢ, and one below pulls it down with 1 − τᵢ.
    These balance where a share τᵢ of the targets lies below θᵢ.
    """
    delta, tau = y[:, None, :] - theta[:, :, None], levels(theta.shape[1])[:, None]  # [B, i, j]
    weight = tf.where_v2(delta < 0, 1 - tau, tau)
    return tf.reduce_sum(tf.reduce_mean(weight * kappa * td_loss(delta / kappa, "huber"), 2), 1)
