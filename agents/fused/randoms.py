"""An environment's random numbers, drawn ahead for a compiled loop."""

from typing import Any

import numpy as np

from agents.interfaces import DrawRandoms
from agents.plumbing.spaces import aligned_zeros


class Randoms:
    """Hands out the rows that the Gymnasium environment would draw from the same seed."""

    def __init__(self, draw: DrawRandoms, seed: int | None) -> None:
        self._draw, self.rng = draw, np.random.default_rng(seed)

    def peek(self, count: int) -> np.ndarray:
        """The next rows. How many of them a loop will use is not known beforehand."""
        before = self.rng.bit_generator.state
        rows = self.take(count)
        self.rng.bit_generator.state = before
        return rows

    def take(self, count: int) -> np.ndarray:
        return self._draw(self.rng, count)


def padded(rows: np.ndarray, count: int) -> Any:
    if len(rows) == count:
        return rows
    padded = aligned_zeros((count, *rows.shape[1:]), rows.dtype)
    padded[: len(rows)] = rows
    return padded
