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
    """Seed Python's and NumPy's global generators, and any generator made in this block.

    The last covers `np.random.default_rng()`, with which FrozenLake draws its map.
    """
    random.seed(episode << 64 | seed)
    np.random.seed(random.getrandbits(32))
    seed_generator = random.Random.seed

    def seed_from_ours(generator: random.Random, a: Any = None, version: int = 2) -> None:
        seed_generator(generator, random.getrandbits(64) if a is None else a, version)

    from_system = vars(bit_generator)["randbits"]
    vars(bit_generator)["randbits"], random.Random.seed = random.getrandbits, seed_from_ours  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        vars(bit_generator)["randbits"], random.Random.seed = from_system, seed_generator  # type: ignore[method-assign]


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
