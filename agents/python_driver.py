"""The Python driver: the plain loop, on any Gymnasium environment and with either learner."""

from typing import Any

import gymnasium
import numpy as np

from agents.checkpoint import State
from agents.episodes import EpisodeLog
from agents.replayable import Replayable


class PythonDriver:
    name = "python"

    def __init__(self, agent: Any, env: gymnasium.Env[Any, Any], seed: int | None = None) -> None:
        self.agent, self.env = agent, Replayable(env, agent.coding.encode)
        self.restart(seed)

    def restart(self, seed: int | None) -> None:
        self.log, self.between_episodes = EpisodeLog(), False
        self.env.reset(seed=seed)
        self.env.leave()

    def run(self, steps: int) -> np.ndarray:
        """Act and learn. Returns the episodes that ended, as rows of step, return and length."""
        agent, env = self.agent, self.env
        if not (self.between_episodes or env.is_as_left()):
            self._abandon_episode()
        for _ in range(steps):
            if self.between_episodes:
                env.reset()
            s = env.s
            a = agent.choose_action(s, env.mask)
            s_next, r, terminated, truncated, _ = env.step(a)
            agent.store_transition(s, a, r, s_next, terminated, truncated, env.mask)
            agent.learn()

            self.between_episodes = bool(terminated or truncated)
            self.log.add(r, self.between_episodes, agent.steps)
        env.leave()
        return self.log.take()

    def _abandon_episode(self) -> None:
        self.log.earned, self.log.length, self.between_episodes = 0.0, 0, True
        self.agent.cut_episode()

    def get_state(self) -> State:
        return {"log": self.log.get_state()} | self.env.get_state()

    def set_state(self, state: State) -> bool:
        """Returns whether the environment came back as it was. If not, an episode begins."""
        self.log.set_state(state["log"])
        self.between_episodes = bool(state.get("ended"))
        is_exact = self.env.set_state(state, self.log.earned, self.log.length)
        self.env.leave()
        if not is_exact:
            self._abandon_episode()
        return is_exact
