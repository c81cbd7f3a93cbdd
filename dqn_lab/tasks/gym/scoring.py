"""Greedy episodes in a Gymnasium environment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.interfaces import Agent
from agents.plumbing.replayable import Env

FINAL, ALONG_THE_WAY = 1_000_000, 2_000_000  # the seeds of their first episodes
LONGEST_EPISODE = 2000  # where the environment has no time limit


@dataclass
class Episode:
    env: Env
    s: Any
    mask: Any
    earned: float = 0.0
    length: int = 0
    ended: bool = False  # by the environment

    @classmethod
    def begin(cls, env: Env, seed: int = FINAL) -> Episode:
        s, info = env.reset(seed=seed)
        return cls(env, s, info.get("action_mask"))

    def step(self, action: Any) -> None:
        self.s, r, terminated, truncated, info = self.env.step(action)
        self.mask, self.ended = info.get("action_mask"), terminated or truncated
        self.earned += float(r)
        self.length += 1


def play(agent: Agent, envs: list[Env], count: int, first_seed: int) -> list[Episode]:
    """`count` seeded episodes. Each environment takes the next when its own is over."""
    spec = envs[0].spec
    limit = (spec and spec.max_episode_steps) or LONGEST_EPISODE
    seeds: Iterator[int] = iter(range(first_seed, first_seed + count))
    running = [Episode.begin(env, seed) for env, seed in zip(envs, seeds, strict=False)]
    episodes = list(running)
    while running:
        actions = agent.greedy_actions([e.s for e in running], [e.mask for e in running])
        still_running = []
        for episode, action in zip(running, one_by_one(actions), strict=True):
            episode.step(action)
            if not episode.ended and episode.length < limit:
                still_running.append(episode)
            elif (seed := next(seeds, None)) is not None:
                episodes.append(Episode.begin(episode.env, seed))
                still_running.append(episodes[-1])
        running = still_running
    return episodes


def one_by_one(actions: np.ndarray) -> list[Any]:
    """As `choose_action` gives them: plain numbers, or an array for each."""
    return actions.tolist() if actions.ndim == 1 else list(actions)
