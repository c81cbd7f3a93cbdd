"""Greedy episodes in a Gymnasium environment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agents.interfaces import Agent
from agents.plumbing.replayable import Env

EVALUATION_SEED = 1_000_000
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
    def begin(cls, env: Env, number: int) -> "Episode":
        s, info = env.reset(seed=EVALUATION_SEED + number)
        return cls(env, s, info["action_mask"])

    def step(self, action: int) -> None:
        self.s, r, terminated, truncated, info = self.env.step(action)
        self.mask, self.ended = info["action_mask"], terminated or truncated
        self.earned += float(r)
        self.length += 1


def play(agent: Agent, envs: list[Env], count: int) -> list[Episode]:
    """`count` seeded episodes. Each environment takes the next when its own is over."""
    spec = envs[0].spec
    limit = (spec and spec.max_episode_steps) or LONGEST_EPISODE
    numbers: Iterator[int] = iter(range(count))
    running = [Episode.begin(env, number) for env, number in zip(envs, numbers, strict=False)]
    episodes = list(running)
    while running:
        actions = agent.greedy_actions([e.s for e in running], [e.mask for e in running])
        still_running = []
        for episode, action in zip(running, actions.tolist(), strict=True):
            episode.step(action)
            if not episode.ended and episode.length < limit:
                still_running.append(episode)
            elif (number := next(numbers, None)) is not None:
                episodes.append(Episode.begin(episode.env, number))
                still_running.append(episodes[-1])
        running = still_running
    return episodes
