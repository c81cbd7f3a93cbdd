"""Pendulum's physics and bins, on numbers or arrays. A test holds them to `Pendulum-v1`.

The angle is 0 when the pendulum stands upright.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from agents.interfaces import TableSimulator
from agents.plumbing.compiling import compiled
from dqn_lab.tasks.pendulum.options import EPISODE_STEPS

TOP_SPEED, TOP_TORQUE, SECONDS_PER_STEP = 8.0, 2.0, 0.05

Bins = tuple[int, int, int]  # angles, speeds, torques
State = tuple[float, float]  # angle, speed
Randoms = tuple[float, float, float]


@register_jitable
def swing(angle: Any, speed: Any, torque: Any) -> tuple[Any, Any, Any]:
    """The next angle in [−π, π], the next speed, and the reward."""
    r = -(angle * angle + 0.1 * speed * speed + 0.001 * torque * torque)
    speed = speed + (15 * np.sin(angle) + 3 * torque) * SECONDS_PER_STEP
    speed = np.minimum(np.maximum(speed, -TOP_SPEED), TOP_SPEED)
    angle = angle + speed * SECONDS_PER_STEP
    return angle - 2 * np.pi * ((angle > np.pi) * 1 - (angle < -np.pi) * 1), speed, r


@register_jitable
def torque_of(action: Any, torques: int) -> Any:
    """Actions are spread evenly from −2 to 2."""
    return TOP_TORQUE * (2 * action / (torques - 1) - 1)


@register_jitable
def table_row(angle: Any, speed: Any, bins: Bins) -> Any:
    return _bin_of(angle, np.pi, bins[0]) * bins[1] + _bin_of(speed, TOP_SPEED, bins[1])


@register_jitable
def _bin_of(value: Any, top: float, count: int) -> Any:
    """Which of `count` equal parts of [−top, top] holds `value`. The ends belong to the last."""
    return np.minimum(np.maximum(np.int64((value + top) * (count / (2 * top))), 0), count - 1)


def read_observation(observation: Any) -> tuple[Any, Any]:
    """Gymnasium shows cos θ, sin θ and the speed. `acos` would fail on a cosine of 1.0000001."""
    cos, sin, speed = np.asarray(observation, np.float64).T
    return np.arctan2(sin, cos), speed


def draw_starts(rng: np.random.Generator, count: int) -> np.ndarray:
    """Rows of an angle and a speed as Gymnasium draws them, and an unused 0."""
    return np.column_stack([rng.uniform([-np.pi, -1], [np.pi, 1], (count, 2)), np.zeros(count)])


@compiled
def _start(bins: Bins, randoms: Randoms) -> tuple[State, int]:
    return (randoms[0], randoms[1]), table_row(randoms[0], randoms[1], bins)


@compiled
def _step(
    bins: Bins, state: State, action: int, randoms: Randoms
) -> tuple[State, int, float, bool]:
    angle, speed, r = swing(state[0], state[1], torque_of(action, bins[2]))
    return (angle, speed), table_row(angle, speed, bins), r, False


def pendulum_simulator(bins: Bins) -> TableSimulator:
    allowed = np.ones((bins[0] * bins[1], bins[2]), np.float32)
    return TableSimulator(
        _start, _step, bins, allowed, EPISODE_STEPS, draw_starts, False, EPISODE_STEPS
    )
