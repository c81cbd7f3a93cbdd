"""The Python driver: the plain loop, on any Gymnasium environment and with either agent."""

from typing import Any

import numpy as np

from agents.checkpoint import State
from agents.interfaces import Agent
from agents.plumbing.replayable import in_play
from agents.vector import Copies, run_rounds


class PythonDriver:
    name = "python"

    def __init__(self, agent: Agent, env: Any, seed: int | None = None) -> None:
        self.agent = agent
        # This wrapper holds the latest observation, and adds up the episodes' returns.
        self.env = in_play(env, agent, seed)

    def run(self, steps: int) -> np.ndarray:
        """Act and learn. Returns the episodes that ended, as rows of step, return and length."""
        agent, env = self.agent, self.env
        if isinstance(env, Copies):  # a vector environment
            return run_rounds(agent, env, steps)
        with env.in_use():
            for _ in range(steps):
                if env.episode_has_ended:
                    env.reset()
                s = env.observation
                a = agent.choose_action(s, env.action_mask)
                s_next, r, terminated, truncated, _ = env.step(a)
                agent.store_transition(s, a, r, s_next, terminated, truncated, env.action_mask)
                agent.learn()
        return env.take_episodes()

    @property
    def in_mid_episode(self) -> bool:
        return not self.env.episode_has_ended

    def get_state(self) -> State:
        return self.env.get_state()

    def set_state(self, state: State) -> bool:
        return self.env.set_state(state)
