"""An environment of your own: python run_gym.py examples.thermostat:Thermostat-v0

Chapter 16 of the tutorial takes it from here to an exported policy.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Thermostat(gymnasium.Env):
    """Keep a room at 20 °C. Action 0 leaves the heater off, and 1 turns it on."""

    def __init__(self, outside: float = 5.0) -> None:
        self.outside = outside
        self.observation_space = Box(-100, 100, (1,))
        self.action_space = Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.temperature = self.np_random.uniform(10, 30)
        return np.array([self.temperature], np.float32), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.temperature += 0.1 * (self.outside - self.temperature) + 3 * action
        reward = -abs(self.temperature - 20)
        return np.array([self.temperature], np.float32), reward, False, False, {}


gymnasium.register("Thermostat-v0", f"{__name__}:Thermostat", max_episode_steps=50)
