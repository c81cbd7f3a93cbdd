"""Seeding the random numbers that an environment draws from elsewhere than `self.np_random`."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np
from numpy.random import bit_generator


@contextmanager
def seeded(seed: int, episode: int = 0) -> Iterator[None]:
    """Seed Python's and NumPy's global generators, and any NumPy generator made in this block.

    The last covers `np.random.default_rng()`, with which FrozenLake draws its map.
    """
    random.seed(episode << 64 | seed)
    np.random.seed(random.getrandbits(32))
    names = vars(bit_generator)
    from_system, names["randbits"] = names["randbits"], random.getrandbits
    try:
        yield
    finally:
        names["randbits"] = from_system


def global_states() -> tuple[Any, Any]:
    kind, words, *rest = np.random.get_state()
    return random.getstate(), (kind, np.asarray(words).tolist(), *rest)


@contextmanager
def global_generators_kept() -> Iterator[None]:
    of_python, of_numpy = global_states()
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)


class Seeded(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Seeds them anew for each episode, so that resuming can play one episode again."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.last_seed = self.episodes_since = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.episodes_since += 1
        if seed is not None:
            self.last_seed, self.episodes_since = seed, 1
            self.np_random = np.random.default_rng(seed)  # `reset` may not pass its seed on.
        with seeded(self.last_seed, self.episodes_since):
            return self.env.reset(seed=seed, options=options)
