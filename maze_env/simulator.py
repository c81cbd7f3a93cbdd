"""Episodes in a maze, on NumPy arrays or on tensors (`xp`), given their random numbers."""

from typing import Any

import numpy as np
import scipy

from maze_env.grid import GOAL, PIT, WALL, MazeError
from maze_env.mdp import NORMAL, START, WAY, MazeMDP, take_step
from maze_env.visits import Visits

OBSERVATIONS = ("coords", "one-hot", "image")
PLANES = (WALL, PIT, GOAL, None)  # of an image. The last shows the agent.


class MazeSimulator:
    """A share `random_starts` of episodes begins on a random free cell."""

    def __init__(
        self,
        mdp: MazeMDP,
        observation: str,
        time_limit: int,
        random_starts: float = 0,
        visits: Visits | None = None,
    ) -> None:
        if observation not in OBSERVATIONS:
            raise MazeError(f"observation must be coords, one-hot or image, not {observation!r}")
        if not (time_limit >= 1 and 0 <= random_starts <= 1):
            raise MazeError("time_limit must be 1 or more, and random_starts from 0 to 1")
        self.mdp, self.time_limit, self.random_starts = mdp, time_limit, random_starts
        self.one_hot, self.visits, maze = observation == "one-hot", visits, mdp.maze
        self.steps_are_random = bool(mdp.slip or mdp.is_noisy)
        as_the_crow_flies = np.abs(maze.cells[maze.terminal] - maze.start).sum(axis=1).min()
        self.shortest_episode = 1 if random_starts else int(min(as_the_crow_flies, time_limit))
        self._free_states = np.flatnonzero(~maze.terminal)
        self._way_bounds = mdp.chances.cumsum()[:-1]
        self.planes = None
        if observation == "image":
            self.planes = np.stack([maze.grid == kind for kind in PLANES], axis=2)
            seen = np.ravel_multi_index((*maze.cells.T, 3), self.planes.shape)[:, None]
        elif self.one_hot:
            seen = np.arange(maze.states)[:, None]  # the network looks the number up
        else:  # (agent − goal) / the longer side, column first
            self._goal, self._side = maze.cells[maze.kinds == GOAL][0], max(maze.grid.shape)
            seen = (maze.cells - self._goal)[:, ::-1] / self._side
        self.observations = seen.astype(
            np.float32
        )  # [states, inputs], or the pixel that is the agent

    def draw_randoms(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """[count, 3]: a state for a reset to start in, and a step's way and N(0, 1) noise."""
        first, second = rng.random((count, 2)).T
        randoms = np.zeros((count, 3))
        randoms[:, START] = self.mdp.maze.start_state
        if self.random_starts:
            anywhere = self._free_states[(second * len(self._free_states)).astype(int)]
            randoms[:, START] = np.where(first < self.random_starts, anywhere, randoms[:, START])
        if self.mdp.slip:
            randoms[:, WAY] = self._way_bounds.searchsorted(first, side="right")
        if self.mdp.is_noisy:
            randoms[:, NORMAL] = scipy.special.ndtri(np.maximum(second, 1e-16))
        return randoms

    def start(self, randoms: Any, xp: Any = np) -> Any:
        return xp.asarray(randoms[START], np.int32)

    def observe(self, state: Any, xp: Any = np) -> Any:
        seen = xp.take(self.observations, state, axis=0)
        if self.planes is None:
            return seen
        # A table of all the images would grow with the square of the maze's area.
        return self.planes.ravel() | xp.equal(np.arange(self.planes.size, dtype=np.float32), seen)

    def step(self, state: Any, action: Any, randoms: Any, xp: Any = np) -> tuple[Any, Any, Any]:
        outcomes, way = xp.asanyarray(self.mdp.outcomes), xp.asarray(randoms[WAY], np.int32)
        state, r, terminated = take_step(outcomes, state, action, way, randoms[NORMAL])
        return xp.asarray(state, np.int32), r, terminated

    def watch(self, observations: np.ndarray) -> None:
        """Count the visits of a compiled loop, from what the agent saw after each step."""
        if self.visits and self.one_hot:
            self.visits.add(observations[:, 0].astype(int))
        elif self.visits and self.planes is not None:
            cells = observations[:, len(PLANES) - 1 :: len(PLANES)].argmax(axis=1)
            self.visits.add(self.mdp.maze.state_at.ravel()[cells])
        elif self.visits:
            rows, columns = (np.rint(observations[:, ::-1] * self._side) + self._goal).astype(int).T
            self.visits.add(self.mdp.maze.state_at[rows, columns])
