"""Any finite MDP, such as a maze, as a world for the tabular fused driver."""

import numpy as np
from numba import njit

from agents.luck import DrawLuck
from agents.tabular_driver import World
from maze_env.mdp import NORMAL, START, WAY, take_step

# Nothing here is cached: Numba would not notice an edit to the maze's file.
_take_step = njit(inline="always")(take_step)


@njit
def _start(outcomes: np.ndarray, luck: tuple[float, float, float]) -> tuple[int, int]:
    return int(luck[START]), int(luck[START])


@njit
def _step(
    outcomes: np.ndarray, state: int, action: int, luck: tuple[float, float, float]
) -> tuple[int, int, float, bool]:
    state_next, r, terminated = _take_step(outcomes, state, action, int(luck[WAY]), luck[NORMAL])
    return int(state_next), int(state_next), r, terminated


def table_world(
    outcomes: np.ndarray, draw_luck: DrawLuck, time_limit: int, allowed: np.ndarray | None = None
) -> World:
    """`outcomes` [states, actions, ways, 4] and the luck have the columns of `maze_env.mdp`."""
    allowed = (
        np.ones(outcomes.shape[:2], np.float32) if allowed is None else allowed.astype(np.float32)
    )
    return World(
        _start,
        _step,
        np.ascontiguousarray(outcomes, np.float64),
        allowed,
        time_limit,
        draw_luck,
        steps_need_luck=True,
    )
