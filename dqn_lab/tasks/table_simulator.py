"""Any finite MDP, such as a maze, as a simulator for the tabular fused driver."""

import numpy as np
from numba import njit

from agents.interfaces import DrawRandoms, TableSimulator
from agents.plumbing.compiling import compiled
from maze_env import mdp
from maze_env.mdp import NORMAL, START, WAY

Row = tuple[float, float, float]

_take_step = njit(inline="always")(mdp.take_step)


def _start(outcomes: np.ndarray, randoms: Row) -> tuple[int, int]:
    return int(randoms[START]), int(randoms[START])


def _step(
    outcomes: np.ndarray, state: int, action: int, randoms: Row
) -> tuple[int, int, float, bool]:
    s_next, r, terminated = _take_step(outcomes, state, action, int(randoms[WAY]), randoms[NORMAL])
    return int(s_next), int(s_next), r, terminated


_COMPILED = compiled(_start, calls=mdp), compiled(_step, calls=mdp)


def of_mdp(
    outcomes: np.ndarray, draw: DrawRandoms, time_limit: int, steps_are_random: bool = True
) -> TableSimulator:
    """`outcomes` [states, actions, ways, 4] and the random rows have the columns of `mdp`."""
    model, allowed = np.ascontiguousarray(outcomes, float), np.ones(outcomes.shape[:2], np.float32)
    return TableSimulator(*_COMPILED, model, allowed, time_limit, draw, steps_are_random)
