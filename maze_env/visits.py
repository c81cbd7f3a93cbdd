"""Where in a maze an agent has been."""

from typing import Any

import numpy as np

from maze_env.grid import GOAL, Maze


class Visits:
    """How many steps have ended in each state, and which was the first to end on a goal."""

    def __init__(self, maze: Maze) -> None:
        self._is_goal = maze.kinds == GOAL
        self.counts = np.zeros(maze.states, np.int64)
        self.steps = 0
        self.first_goal_step: int | None = None

    def add(self, states: np.ndarray) -> None:
        """The states that the next steps have ended in, in their order."""
        if self.first_goal_step is None and (on_goal := self._is_goal[states]).any():
            self.first_goal_step = self.steps + int(on_goal.argmax()) + 1
        np.add.at(self.counts, states, 1)
        self.steps += len(states)

    def get_state(self) -> dict[str, Any]:
        return {"counts": self.counts, "first_goal_step": self.first_goal_step}

    def set_state(self, state: dict[str, Any]) -> None:
        self.counts[:], self.first_goal_step = state["counts"], state["first_goal_step"]
        self.steps = int(self.counts.sum())
