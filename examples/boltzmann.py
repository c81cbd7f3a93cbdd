"""Boltzmann exploration: --explore examples.boltzmann:explore

    π(a | s) = exp(Q(s, a)/T) / Σ exp(Q(s, ·)/T), over the allowed actions

An action that looks nearly best is tried often, and one that looks bad hardly ever.
"""

from agents.tf1 import Tensor, tf


def explore(q: Tensor, allowed: Tensor, epsilon: Tensor, temperature: float = 0.1) -> Tensor:
    """[B, actions] each → the chance of each action. It has no use for the schedule's ε."""
    return tf.nn.softmax(tf.where_v2(allowed > 0, q / temperature, -1e30))
