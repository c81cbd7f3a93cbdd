"""The maze as a Gymnasium environment: `maze_env:Maze-v0`."""

import os
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from maze_env import defaults, drawing
from maze_env.grid import Cell, Maze
from maze_env.mdp import MazeMDP
from maze_env.readers import load_maze
from maze_env.simulator import MazeSimulator
from maze_env.visits import Visits


class MazeEnv(gymnasium.Env[Any, Any]):
    """Actions are 0 up, 1 down, 2 right and 3 left. A goal or a pit ends the episode.

    The keywords mean what the flags of `run_maze.py` mean. `gamma` only sets what a pit costs
    and what `solve(env.mdp)` discounts by. Each step is counted in `visits`, if that is given.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        maze: str | os.PathLike[str] | Maze = "classic",
        *,
        start: Cell | None = None,
        goal: Cell | None = None,
        legend: str | None = None,
        rewards: str | None = None,
        gamma: float | None = None,
        slip: float = 0,
        reward_noise: float = 0,
        observation: str = "coords",
        time_limit: int | None = None,
        random_starts: float = 0,
        visits: Visits | None = None,
        render_mode: str | None = None,
    ) -> None:
        name = maze if isinstance(maze, str) else ""
        self.maze = maze if isinstance(maze, Maze) else load_maze(maze, start, goal, legend=legend)
        rewards = rewards or defaults.default_rewards(name)
        if gamma is None:
            gamma = defaults.default_gamma(name, self.maze, rewards, slip)
        if time_limit is None:
            time_limit = defaults.default_time_limit(self.maze)
        self.mdp = MazeMDP(self.maze, rewards, gamma, slip, reward_noise)
        self.simulator = MazeSimulator(self.mdp, observation, time_limit, random_starts, visits)

        one_hot, planes = self.simulator.one_hot, self.simulator.planes
        numbers: Box[Any] = (
            Box(-1, 1, (2,)) if planes is None else Box(0, 1, planes.shape, np.bool_)
        )
        self.observation_space = Discrete(self.maze.states) if one_hot else numbers
        self.action_space = Discrete(4)
        self.render_mode = render_mode
        self.state, self.elapsed = self.maze.start_state, 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self.elapsed = int(self.simulator.start(self._randoms())), 0
        return self.observe(self.state), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if action not in range(4):
            raise ValueError(f"the action {action!r} is none of 0 up, 1 down, 2 right, 3 left")
        randoms = self._randoms() if self.simulator.steps_are_random else np.zeros(3)
        state, r, terminated = self.simulator.step(self.state, int(action), randoms)
        self.state, self.elapsed = int(state), self.elapsed + 1
        if self.simulator.visits:
            self.simulator.visits.add(np.array([self.state]))
        truncated = not terminated and self.elapsed >= self.simulator.time_limit
        return self.observe(self.state), float(r), bool(terminated), truncated, {}

    def observe(self, state: Any) -> Any:
        """What the agent sees in `state`, or in each of an array of states."""
        if self.simulator.one_hot:
            return state
        return self.simulator.observe(state).reshape(np.shape(state) + self.observation_space.shape)

    def render(self) -> Any:
        if self.render_mode == "ansi":
            return drawing.text_with(self.maze, {self.state: "@"})
        return drawing.frame(self.maze, [self.state]) if self.render_mode == "rgb_array" else None

    def _randoms(self) -> np.ndarray:
        return self.simulator.draw_randoms(self.np_random, 1)[0]
