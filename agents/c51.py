"""Return distributions on a fixed row of atoms z (Bellemare et al. 2017)."""

from agents.tf1 import Tensor, tf


def mean(probabilities: Tensor, z: Tensor) -> Tensor:
    """Q = Σᵢ pᵢzᵢ: [..., atoms] → [...]."""
    return tf.reduce_sum(probabilities * z, axis=-1)


def worth(probabilities: Tensor, z: Tensor, risk: float) -> Tensor:
    """mean − risk·std, by which actions are chosen: [..., atoms] → [...]."""
    q = mean(probabilities, z)
    if risk == 0:
        return q
    variance = mean(probabilities, tf.square(z - q[..., None]))
    return q - risk * tf.sqrt(variance)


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


def clipped_mass(returns: Tensor, probabilities: Tensor, z: Tensor) -> Tensor:
    """The mean mass that lies outside the support, by more than rounding."""
    margin = (z[1] - z[0]) / 100
    outside = (returns < z[0] - margin) | (returns > z[-1] + margin)
    return tf.reduce_mean(tf.reduce_sum(tf.where_v2(outside, probabilities, 0), axis=1))


def cross_entropy_and_kl(target: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The loss −Σᵢ mᵢ log pᵢ, and the priority KL(m‖p): [B, atoms] → [B] each."""
    cross_entropy = -tf.reduce_sum(target * tf.nn.log_softmax(logits), axis=1)
    entropy = -tf.reduce_sum(target * tf.log(tf.maximum(target, 1e-30)), axis=1)
    return cross_entropy, cross_entropy - entropy
