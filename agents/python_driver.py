"""The Python driver: the plain loop, on any Gymnasium environment and with either learner."""

import zlib
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np

from agents.checkpoint import State
from agents.episodes import EpisodeLog

LONGEST_REPLAY = 100_000  # actions kept to rebuild an episode on resuming


class PythonDriver:
    name = "python"

    def __init__(self, agent: Any, env: gymnasium.Env[Any, Any], seed: int | None = None) -> None:
        self.agent, self.env = agent, env
        self.restart(seed)

    def restart(self, seed: int | None) -> None:
        self.log = EpisodeLog()
        self._reset(seed)

    def run(self, steps: int) -> np.ndarray:
        """Act and learn. Returns the episodes that ended, as rows of step, return and length."""
        agent = self.agent
        for _ in range(steps):
            s = self.s
            a = agent.choose_action(s, self.mask)
            s_next, r, terminated, truncated = self._step(a)
            agent.store_transition(s, a, r, s_next, terminated, truncated, self.mask)
            agent.learn()

            self.log.add(r, terminated or truncated, agent.steps)
            if terminated or truncated:
                self._reset()
        return self.log.take()

    def _reset(self, seed: int | None = None) -> None:
        self.rng_before_reset = self.env.np_random.bit_generator.state if seed is None else None
        self.actions: list[int] = []
        self._see(*self.env.reset(seed=seed))

    def _step(self, a: int) -> tuple[Any, float, bool, bool]:
        s_next, r, terminated, truncated, info = self.env.step(a)
        if len(self.actions) < LONGEST_REPLAY:
            self.actions.append(a)
        self._see(s_next, info)
        return s_next, float(r), terminated, truncated

    def _see(self, s: Any, info: dict[str, Any]) -> None:
        # A copy, since some environments change the array that they returned.
        self.s = deepcopy(s)
        self.mask = info.get("action_mask")

    # An environment's state cannot be read in general. It is rebuilt instead, by playing
    # the current episode's actions again from the same random numbers.

    def get_state(self) -> State:
        return {
            "log": self.log.get_state(),
            "rng_before_reset": self.rng_before_reset,
            "actions": np.array(self.actions, np.int64),
            "fingerprint": self._fingerprint(),
        }

    def set_state(self, state: State) -> bool:
        """Returns whether the environment came back as it was. If not, an episode begins."""
        self.log.set_state(state["log"])
        if "actions" in state and self._play_again(state):
            return True
        self._reset()
        self.log = EpisodeLog()
        self.agent.cut_episode()
        return False

    def _play_again(self, state: State) -> bool:
        if state["rng_before_reset"]:
            self.env.np_random.bit_generator.state = state["rng_before_reset"]
            self._reset()
        earned = 0.0
        for a in state["actions"].tolist():
            _, r, terminated, truncated = self._step(a)
            earned += r
            if terminated or truncated:
                return False
        same_episode = (earned, len(self.actions)) == (self.log.earned, self.log.length)
        return same_episode and self._fingerprint() == state["fingerprint"]

    def _fingerprint(self) -> int:
        seen = self.agent.coding.encode(self.s).tobytes()
        return zlib.crc32(seen + repr(self.env.np_random.bit_generator.state).encode())
