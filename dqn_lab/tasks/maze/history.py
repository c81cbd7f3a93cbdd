"""How learning went on a maze: where training has been, and what the agent believed when."""

from typing import NamedTuple

import numpy as np

from dqn_lab.tasks.task import Values
from maze_env.grid import Maze
from maze_env.visits import Visits

MOST_FRAMES = 60
LONGEST_SIDE = 160  # In a larger maze, one cell stands for a square of cells.


class Frame(NamedTuple):
    """One picture of learning.gif."""

    step: int
    policy: np.ndarray  # for each of the states shown
    values: np.ndarray  # NaN where training has not been


class History:
    def __init__(self, maze: Maze) -> None:
        self.visits = Visits(maze)
        self.frames: list[Frame] = []
        self.solved_step: int | None = None  # Each evaluation from this one on was optimal.
        self.is_whole = True  # A run from before format 3 has none of its first part.
        self.cells_per_square = -(-max(maze.grid.shape) // LONGEST_SIDE)
        squares = (maze.cells // self.cells_per_square) @ (LONGEST_SIDE, 1)
        self.shown = np.unique(squares, return_index=True)[1]

    def add(self, step: int, policy: np.ndarray, values: np.ndarray, is_solved: bool) -> None:
        self.solved_step = (self.solved_step or step) if is_solved else None
        self.frames.append(self.frame(step, policy, values))
        if len(self.frames) > MOST_FRAMES:  # The one with the closest neighbours goes.
            steps = np.array([frame.step for frame in self.frames])
            del self.frames[1 + (steps[2:] - steps[:-2]).argmin()]

    def frame(self, step: int, policy: np.ndarray, values: np.ndarray) -> Frame:
        if self.is_whole:
            values = np.where(self.visits.counts > 0, values, np.nan)
        return Frame(step, policy[self.shown].astype(np.int8), values[self.shown].astype("f4"))

    def summary(self, step: int, is_solved: bool) -> Values:
        if not self.is_whole:
            return {}
        solved_step = (self.solved_step or step) if is_solved else None
        return {"first_goal_step": self.visits.first_goal_step, "solved_step": solved_step}

    def get_state(self) -> Values:
        frames = [np.array(part) for part in zip(*self.frames, strict=True)]
        state = {"visits": self.visits.get_state(), "frames": frames}
        return state | {"solved_step": self.solved_step, "is_whole": self.is_whole}

    def set_state(self, state: Values) -> None:
        self.visits.set_state(state["visits"])
        self.frames = [Frame(*parts) for parts in zip(*state["frames"], strict=True)]
        self.solved_step, self.is_whole = state["solved_step"], state["is_whole"]
