"""Adding up rewards into episodes."""

import numpy as np

from agents.checkpoint import State


class EpisodeLog:
    """The episode under way, and those that have ended since the last `take`."""

    def __init__(self) -> None:
        self.earned, self.length = 0.0, 0
        self._ended: list[tuple[int, float, int]] = []

    def extend(self, rewards: list[float], ends: list[bool], steps_before: int) -> None:
        for step, (r, ended) in enumerate(zip(rewards, ends, strict=True), steps_before + 1):
            self.earned += r
            self.length += 1
            if ended:
                self._ended.append((step, self.earned, self.length))
                self.earned, self.length = 0.0, 0

    def take(self) -> np.ndarray:
        """One row for each episode: the step that ended it, its return and its length."""
        rows, self._ended = self._ended, []
        return np.reshape(np.array(rows, np.float64), (-1, 3))

    def get_state(self) -> State:
        return {"earned": self.earned, "length": self.length}

    def set_state(self, state: State) -> None:
        self.earned, self.length = state["earned"], state["length"]
