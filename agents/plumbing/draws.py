"""The agent's random numbers and scheduled values, made by NumPy for both drivers.

Each purpose has a generator of its own and takes a fixed amount per step or per update.
Drawing for a thousand steps at once thus gives what a thousand single draws give. `steps` is
a count of steps, or an array of counts that adds an axis in front of each result.
"""

from typing import Any, NamedTuple

import numpy as np

from agents.checkpoint import State
from agents.settings import Settings

PURPOSES = ("weights", "explore", "acting_noise", "replay", "learning_noise")


class Acting(NamedTuple):
    explores: np.ndarray  # whether the action is random
    uniform: np.ndarray  # which one, if so
    epsilon: Any
    noise: np.ndarray  # [noise size]


class Learning(NamedTuple):
    uniforms: np.ndarray  # [B]  which transitions to replay
    noises: np.ndarray  # [3, noise size]  for the eval net, the target net and Double DQN's argmax
    beta: Any
    lr: Any


def weights_seed(seed: int | None) -> int:
    return int(np.random.default_rng(seed).spawn(1)[0].integers(2**31))


class Draws:
    def __init__(self, settings: Settings, noise_size: int, seed: int | None) -> None:
        self.settings, self.noise_size = settings, noise_size
        self.rngs = dict(zip(PURPOSES, np.random.default_rng(seed).spawn(5), strict=True))
        self.head_start = 0  # steps that the schedules count, but which the memory has not seen

    def for_acting(self, steps: Any) -> Acting:
        shape, steps = getattr(steps, "shape", ()), steps + self.head_start
        coin, uniform = self.rngs["explore"].random((*shape, 2)).T
        noise = self.rngs["acting_noise"].standard_normal((*shape, self.noise_size), np.float32)
        epsilon = self.settings.epsilon_at(steps)
        return Acting(coin < epsilon, uniform, epsilon, noise)

    def for_learning(self, steps: Any) -> Learning:
        shape, rngs, steps = getattr(steps, "shape", ()), self.rngs, steps + self.head_start
        return Learning(
            uniforms=rngs["replay"].random((*shape, self.settings.batch_size)),
            noises=rngs["learning_noise"].standard_normal((*shape, 3, self.noise_size), np.float32),
            beta=np.float32(self.settings.beta_at(steps)),
            lr=np.float32(self.settings.lr_at(steps)),
        )

    def get_state(self) -> State:
        rngs = {name: rng.bit_generator.state for name, rng in self.rngs.items()}
        return rngs | {"head_start": self.head_start}

    def set_state(self, state: State) -> None:
        self.head_start = state["head_start"]
        for name, rng in self.rngs.items():
            rng.bit_generator.state = state[name]
