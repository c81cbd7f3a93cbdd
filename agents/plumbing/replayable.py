"""The Python driver's view of an environment, which can be brought back to where it was.

An environment's state cannot be read in general. It is rebuilt instead, by playing the current
episode's actions again from the same random numbers.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from gymnasium.wrappers.utils import RunningMeanStd

from agents.checkpoint import State
from agents.interfaces import Agent
from agents.plumbing.episodes import EpisodeLog

Env = gymnasium.Env[Any, Any]

LONGEST_REPLAY = 100_000  # actions

_last_to_reset: WeakValueDictionary[int, "Replayable"] = WeakValueDictionary()  # by the core's id


class Replayable(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, agent: Agent, seed: int | None) -> None:
        super().__init__(env)
        self._agent, self.log = agent, EpisodeLog()
        self.reset(seed=seed)
        self._rng_when_left = self._rng_state

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        _last_to_reset[id(self.unwrapped)] = self
        self._before_reset = self._between_episodes(with_rng=seed is None)
        self._actions: list[int] = []
        self.episode_has_ended = False
        s, info = self.env.reset(seed=seed)
        self._see(s, info)
        return self.observation, info

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        s, r, terminated, truncated, info = self.env.step(action)
        if len(self._actions) < LONGEST_REPLAY:
            self._actions.append(action)
        self.episode_has_ended = bool(terminated or truncated)
        self.log.extend([float(r)], [self.episode_has_ended], self._agent.steps)
        self._see(s, info)
        return self.observation, float(r), terminated, truncated, info

    def _see(self, s: Any, info: dict[str, Any]) -> None:
        # These are copies, since some environments change the arrays that they returned.
        self.observation = s.copy() if isinstance(s, np.ndarray) else deepcopy(s)
        self.action_mask = copy(info.get("action_mask"))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """If someone else has used the environment in the meantime, its episode is given up."""
        is_ours = _last_to_reset.get(id(self.unwrapped)) is self
        if not (self.episode_has_ended or (is_ours and self._rng_when_left == self._rng_state)):
            self._give_up_episode()
        try:
            yield
        finally:
            self._rng_when_left = self._rng_state

    def _give_up_episode(self) -> None:
        self.log.earned, self.log.length, self.episode_has_ended = 0.0, 0, True
        self._agent.cut_episode()

    def get_state(self) -> State:
        log = {"log": self.log.get_state()}
        if self.episode_has_ended:
            return log | self._between_episodes() | {"ended": True}
        actions = np.array(self._actions, np.int64)
        return log | self._before_reset | {"actions": actions, "fingerprint": self._fingerprint()}

    def set_state(self, state: State) -> bool:
        """Returns whether the episode came back as it was. If not, a new one begins."""
        is_exact = self._play_again(state) and self.log.get_state() == state["log"]
        self.log.take()
        self._rng_when_left = self._rng_state
        if not is_exact:
            self._give_up_episode()
        return is_exact

    def _play_again(self, state: State) -> bool:
        if state.get("rng_before_reset"):  # If not, it is the first episode, which has begun.
            self.np_random.bit_generator.state = state["rng_before_reset"]
            set_wrapper_states(self.env, state.get("wrappers", []))
            self.log, self.episode_has_ended = EpisodeLog(), True
            if state.get("ended"):
                return True
            self.reset()
        for a in state.get("actions", np.empty(0)).tolist():
            self.step(a)
            if self.episode_has_ended:
                return False
        return self._fingerprint() == state.get("fingerprint")

    @property
    def _rng_state(self) -> Any:
        return self.np_random.bit_generator.state

    def _between_episodes(self, with_rng: bool = True) -> State:
        rng = self._rng_state if with_rng else None
        return {"rng_before_reset": rng, "wrappers": wrapper_states(self.env)}

    def _fingerprint(self) -> int:
        seen = self._agent.encoder.encode(self.observation).astype(np.float32).tobytes()
        return zlib.crc32(seen + repr(self._rng_state).encode())


def layers(env: Env) -> Iterator[Env]:
    """The environment's wrappers from the outside in, and then its core."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from layers(env.env)


def wrapper_states(env: Env) -> list[State]:
    """The numbers that each wrapper keeps, such as the running mean of `NormalizeObservation`."""
    return [
        {name: copy(value) for name, value in _numbers(holder).items()} for holder in _holders(env)
    ]


def set_wrapper_states(env: Env, states: list[State]) -> None:
    for holder, state in zip(_holders(env), states, strict=False):
        for name in _numbers(holder).keys() & state.keys():
            setattr(holder, name, copy(state[name]))


def _holders(env: Env) -> Iterator[object]:
    *wrappers, _ = layers(env)
    for wrapper in wrappers:
        if not isinstance(wrapper, TimeLimit | OrderEnforcing | PassiveEnvChecker):
            yield wrapper
            yield from (part for part in vars(wrapper).values() if isinstance(part, RunningMeanStd))


def _numbers(holder: object) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(holder).items()
        if isinstance(value, int | float | np.generic | np.ndarray)
        and np.asarray(value).dtype.kind in "biuf"
    }
