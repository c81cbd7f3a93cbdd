"""CartPole's step on tensors, for the fused driver. A test holds it to Gymnasium's."""

import math
from typing import Any

import numpy as np

from sumtree import Array

GRAVITY, FORCE, SECONDS_PER_STEP = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
TRACK_END, FALLEN = 2.4, math.radians(12)


class CartPoleSimulator:
    """The state is the cart's place and speed, and the pole's angle and spin."""

    steps_are_random = False

    def __init__(self, time_limit: int) -> None:
        self.time_limit = time_limit

    def draw_randoms(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.uniform(-0.05, 0.05, (count, 4))

    def start(self, randoms: Array, xp: Any = np) -> Array:
        return randoms

    def observe(self, state: Array, xp: Any = np) -> Array:
        return xp.astype(state, np.float32)

    def step(
        self, state: Array, action: Array, randoms: Array, xp: Any = np
    ) -> tuple[Array, Array, Array]:
        """One Euler step of the equations of Barto, Sutton and Anderson (1983)."""
        speed, angle, spin = state[1], state[2], state[3]
        sin, cos = xp.sin(angle), xp.cos(angle)
        force = FORCE * (2 * xp.asarray(action, np.float64) - 1)
        push = (force + POLE_MASS * HALF_LENGTH * spin * spin * sin) / TOTAL_MASS
        inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * cos * cos / TOTAL_MASS)
        spin_change = (GRAVITY * sin - cos * push) / inertia
        speed_change = push - POLE_MASS * HALF_LENGTH * spin_change * cos / TOTAL_MASS
        state = state + SECONDS_PER_STEP * xp.stack([speed, speed_change, spin, spin_change])
        return state, 1.0, (xp.abs(state[0]) > TRACK_END) | (xp.abs(state[2]) > FALLEN)
