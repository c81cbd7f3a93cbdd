"""An environment that can be brought back to where it was, for resuming a run.

Its state cannot be read in general. It is rebuilt instead, by playing the current episode's
actions again from the same random numbers.
"""

import zlib
from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from gymnasium.wrappers.utils import RunningMeanStd

from agents.checkpoint import State

Env = gymnasium.Env[Any, Any]

LONGEST_REPLAY = 100_000  # actions

_last_to_reset: WeakValueDictionary[int, "Replayable"] = WeakValueDictionary()  # by the core's id


class Replayable(gymnasium.Wrapper[Any, Any, Any, Any]):
    """`s` and `mask` are the latest observation and action mask."""

    def __init__(self, env: Env, encode: Callable[[Any], np.ndarray]) -> None:
        super().__init__(env)
        self._encode = encode
        self._rng_when_left: object = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        _last_to_reset[id(self.unwrapped)] = self
        self._before_reset = self._between_episodes(with_rng=seed is None)
        self._actions: list[int] = []
        self._earned, self._ended = 0.0, False
        s, info = self.env.reset(seed=seed)
        self._see(s, info)
        return self.s, info

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        s, r, terminated, truncated, info = self.env.step(action)
        if len(self._actions) < LONGEST_REPLAY:
            self._actions.append(action)
        self._earned, self._ended = self._earned + float(r), terminated or truncated
        self._see(s, info)
        return self.s, float(r), terminated, truncated, info

    def _see(self, s: Any, info: dict[str, Any]) -> None:
        # These are copies, since some environments change the arrays that they returned.
        self.s, self.mask = deepcopy(s), copy(info.get("action_mask"))

    def leave(self) -> None:
        self._rng_when_left = self.np_random.bit_generator.state

    def is_as_left(self) -> bool:
        """Whether, as far as can be told, nobody else has used the environment since `leave`."""
        is_ours = _last_to_reset.get(id(self.unwrapped)) is self
        return is_ours and self._rng_when_left == self.np_random.bit_generator.state

    def get_state(self) -> State:
        if self._ended:
            return self._between_episodes() | {"ended": True}
        actions = np.array(self._actions, np.int64)
        return self._before_reset | {"actions": actions, "fingerprint": self._fingerprint()}

    def set_state(self, state: State, earned: float, length: int) -> bool:
        """Returns whether the episode came back as it was. The seeded reset must have been made."""
        if state.get("rng_before_reset"):
            self.np_random.bit_generator.state = state["rng_before_reset"]
            set_wrapper_states(self.env, state.get("wrappers", []))
            if state.get("ended"):
                self._ended = True
                return True
            self.reset()
        for a in state.get("actions", np.empty(0)).tolist():
            self.step(a)
            if self._ended:
                return False
        same_episode = (self._earned, len(self._actions)) == (earned, length)
        return same_episode and self._fingerprint() == state.get("fingerprint")

    def _between_episodes(self, with_rng: bool = True) -> State:
        rng = self.np_random.bit_generator.state if with_rng else None
        return {"rng_before_reset": rng, "wrappers": wrapper_states(self.env)}

    def _fingerprint(self) -> int:
        seen = self._encode(self.s).astype(np.float32).tobytes()
        return zlib.crc32(seen + repr(self.np_random.bit_generator.state).encode())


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
