"""Return distributions on a fixed row of atoms z (Bellemare et al. 2017).

The paper fixes the atoms from −10 to 10. Here they follow the returns, unless `support` is given.
"""

import numpy as np

from agents.networks import Layers, last_layer
from agents.plumbing.scales import scale_variable
from agents.replay import Batch
from agents.settings import Settings
from agents.targets import best_action, pick
from agents.tf1 import Tensor, tf


class C51Head:
    """Its outputs are a logit for each action and atom: [B, actions, atoms]."""

    unit = 1.0  # The loss compares probabilities, which have no unit.

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        low, high = settings.support or (-1.0, 1.0)  # `Calibration` fits one that is not given.
        self.project = project
        self.z = scale_variable("z", np.linspace(low, high, settings.atoms))

    def outputs(self, features: Tensor, layers: Layers, actions: int) -> Tensor:
        return last_layer(features, layers, actions, self.settings.atoms)

    def distribution(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        return self.z.value(), tf.nn.softmax(logits)

    def q_values(self, logits: Tensor, risk: float = 0.0) -> Tensor:
        """mean − risk·std: [B, actions, atoms] → [B, actions]."""
        z, probabilities = self.distribution(logits)
        q = mean(probabilities, z)
        if risk == 0:
            return q
        variance = mean(probabilities, tf.square(z - q[..., None]))
        return q - risk * tf.sqrt(variance)

    def losses(
        self, batch: Batch, logits: Tensor, eval_logits_next: Tensor, logits_next: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each transition's cross-entropy, and its KL divergence as the error: [B] each."""
        z = self.z.value()
        with tf.variable_scope("q_target"):
            chooser = eval_logits_next if self.settings.double else logits_next
            a_next = best_action(self.q_values(chooser, self.settings.risk), batch.allowed_next)
            p_next = tf.nn.softmax(pick(logits_next, a_next), name="p_next")  # [B, atoms]
            returns = tf.add(batch.r[:, None], batch.discount[:, None] * z, "returns")
            q_target = tf.stop_gradient(self.project(returns, p_next, z), name="y")
        return cross_entropy_and_kl(q_target, pick(logits, batch.a))


def mean(probabilities: Tensor, z: Tensor) -> Tensor:
    """Q = Σᵢ pᵢzᵢ: [..., atoms] → [...]."""
    return tf.reduce_sum(probabilities * z, axis=-1)


def project(returns: Tensor, probabilities: Tensor, z: Tensor) -> Tensor:
    """Share each return's mass between the two atoms around it: [B, atoms] → [B, atoms].

    The nearer atom gets more: mᵢ = Σⱼ pⱼ·max(0, 1 − |clip(returnⱼ) − zᵢ| / Δz). On the atoms
    0, 1, 2, a mass of 0.8 at 0.25 gives 0.6 and 0.2 to the first two, and a mass of 0.2 at 7
    goes to the last.
    """
    atoms = z.shape[0]
    places = tf.clip_by_value((returns - z[0]) / (z[-1] - z[0]), 0, 1) * (atoms - 1)
    lower = tf.minimum(tf.floor(places), atoms - 2)  # the atom below each return
    upper_share = probabilities * (places - lower)
    # Number the atoms of the whole batch, and add up what each receives.
    rows = tf.shape(returns)[0]
    below = tf.cast(lower, tf.int32) + atoms * tf.range(rows)[:, None]
    masses = tf.unsorted_segment_sum(probabilities - upper_share, below, rows * atoms)
    masses += tf.unsorted_segment_sum(upper_share, below + 1, rows * atoms)
    return tf.reshape(masses, [rows, atoms])


def cross_entropy_and_kl(target: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The loss −Σᵢ mᵢ log pᵢ, and the priority KL(m‖p): [B, atoms] → [B] each."""
    cross_entropy = -tf.reduce_sum(target * tf.nn.log_softmax(logits), axis=1)
    entropy = -tf.reduce_sum(target * tf.log(tf.maximum(target, 1e-30)), axis=1)
    return cross_entropy, cross_entropy - entropy
