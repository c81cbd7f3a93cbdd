"""The agent's random numbers and scheduled values, made by NumPy for both drivers.

Each purpose has a generator of its own and takes a fixed amount per step or per update.
Drawing for a thousand steps at once thus gives what a thousand single draws give.
"""

from typing import NamedTuple

import numpy as np

from agents.settings import Settings


class Acting(NamedTuple):
    """For each of T steps."""

    explores: np.ndarray  # [T]  whether the action is random
    uniform: np.ndarray  # [T]  which one, if so
    noise: np.ndarray  # [T, noise size]


class Learning(NamedTuple):
    """For each of U updates."""

    uniforms: np.ndarray  # [U, B]  which transitions to replay
    noises: np.ndarray  # [U, 2, noise size]  for the eval net and the target net
    beta: np.ndarray  # [U]
    lr: np.ndarray  # [U]


class Draws:
    def __init__(self, settings: Settings, noise_size: int, seed: int | None) -> None:
        self.settings, self.noise_size = settings, noise_size
        names = ("weights", "explore", "acting_noise", "replay", "learning_noise")
        self.rngs = dict(zip(names, np.random.default_rng(seed).spawn(len(names)), strict=True))

    def weights_seed(self) -> int:
        return int(self.rngs["weights"].integers(2**31))

    def acting(self, steps: np.ndarray) -> Acting:
        """For the actions that are chosen after `steps` steps."""
        coin, uniform = self.rngs["explore"].random((len(steps), 2)).T
        noise = self.rngs["acting_noise"].standard_normal((len(steps), self.noise_size), np.float32)
        return Acting(coin < self.settings.epsilon_at(steps), uniform, noise)

    def learning(self, steps: np.ndarray) -> Learning:
        """For the updates that are made after `steps` steps."""
        noise_shape = (len(steps), 2, self.noise_size)
        return Learning(
            uniforms=self.rngs["replay"].random((len(steps), self.settings.batch_size)),
            noises=self.rngs["learning_noise"].standard_normal(noise_shape, np.float32),
            beta=self.settings.beta_at(steps).astype(np.float32),
            lr=self.settings.lr_at(steps).astype(np.float32),
        )
