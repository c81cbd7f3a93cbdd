"""A maze as a finite MDP: its rewards, its chances, and the one step that all drivers take."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maze_env.grid import DOWN, GOAL, LEFT, PIT, RIGHT, RISKY, UP, Maze, MazeError

REWARD_KINDS = ("sparse", "cost", "frozen-lake", "cliff")
RISKY_NOISE = 0.5  # the standard deviation of the reward on a `~` cell
# The way that each action goes: as meant, or slipping to one side or the other.
WAYS = np.array([[UP, LEFT, RIGHT], [DOWN, LEFT, RIGHT], [RIGHT, UP, DOWN], [LEFT, UP, DOWN]])
NEXT, REWARD, NOISE, TERMINATED = range(4)  # the columns of an outcome
START, WAY, NORMAL = range(3)  # the columns of a row of random numbers


class Rewards(NamedTuple):
    """What a move pays, by the cell that it ends on."""

    goal: float
    pit: float
    step: float


def make_rewards(kind: str, maze: Maze, gamma: float) -> Rewards:
    # With a cost per step, a pit costs at least the longest walk, so it is no way out.
    longest_walk = float(max(maze.states, round(1 / (1 - gamma)) if gamma < 1 else 0))
    rewards = {
        "sparse": Rewards(1.0, -1.0, 0.0),
        "frozen-lake": Rewards(1.0, 0.0, 0.0),
        "cost": Rewards(-1.0, -longest_walk, -1.0),
        "cliff": Rewards(-1.0, -max(100.0, longest_walk), -1.0),
    }
    if kind not in rewards:
        raise MazeError(f"rewards must be one of {', '.join(rewards)}, not {kind!r}")
    return rewards[kind]


def take_step(outcomes: Any, state: Any, action: Any, way: Any, noise: Any) -> tuple[Any, Any, Any]:
    """The next state, the reward and whether that ends the episode. `noise` is N(0, 1)."""
    outcome = outcomes[state, action, way]
    return outcome[NEXT], outcome[REWARD] + outcome[NOISE] * noise, outcome[TERMINATED] > 0


class MazeMDP:
    """`slip` is the chance of moving at a right angle, half of it to each side."""

    def __init__(
        self, maze: Maze, rewards: str, gamma: float, slip: float = 0, reward_noise: float = 0
    ) -> None:
        if not (0 <= slip <= 1 and 0 <= gamma <= 1 and 0 <= reward_noise < np.inf):
            raise MazeError("slip and gamma must lie from 0 to 1, and reward_noise from 0 up")
        self.maze, self.gamma, self.slip, self.reward_noise = maze, gamma, slip, reward_noise
        self.rewards = make_rewards(rewards, maze, gamma)
        if gamma == 1 and (slip or self.rewards.step == 0):
            raise MazeError("gamma 1 needs a cost per step and no slipping: choose a gamma below 1")
        self.chances = np.array([1 - slip, slip / 2, slip / 2] if slip else [1.0])
        # On arriving in each state:
        kinds, paid = maze.kinds, self.rewards
        self.reward = np.select([kinds == GOAL, kinds == PIT], [paid.goal, paid.pit], paid.step)
        self.noise = np.hypot(reward_noise, RISKY_NOISE * (kinds == RISKY))
        self.is_noisy = bool(self.noise.any())

    @cached_property
    def next_states(self) -> np.ndarray:
        """[states, actions, ways], where `chances` weighs the ways."""
        return self.maze.moves[:, WAYS[:, : len(self.chances)]]

    @cached_property
    def outcomes(self) -> np.ndarray:
        """[states, actions, ways, 4], for `take_step`."""
        arrivals = [np.arange(self.maze.states), self.reward, self.noise, self.maze.terminal]
        return np.stack(arrivals, axis=1)[self.next_states]
