"""Layer normalisation before each ReLU: --network examples.layer_norm:network

Gallici et al. (2025) show that it steadies TD learning, so that their PQN needs no target net.
Try it with --target-every 1.
"""

from agents.parts import MoreLayers
from agents.tf1 import Tensor, tf


def network(x: Tensor, layers: MoreLayers) -> Tensor:
    for depth, units in enumerate(layers.settings.hidden, start=1):
        x = layers.dense(x, units, f"hidden_{depth}")
        x = tf.nn.relu(layers.layer_norm(x, f"norm_{depth}"))
    return x
