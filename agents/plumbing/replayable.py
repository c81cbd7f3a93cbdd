"""A driver's view of an environment, which can be brought back to where it was.

An environment's state cannot be read in general. It is rebuilt instead, by playing the current
episode's actions again from the same random numbers.
"""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from gymnasium.wrappers.utils import RunningMeanStd

from agents.checkpoint import State
from agents.interfaces import Agent
from agents.plumbing.episodes import EpisodeLog
from agents.plumbing.spaces import Encoder
from agents.vector import Copies

Env = gymnasium.Env[Any, Any]

LONGEST_REPLAY = 100_000  # actions

_last_to_reset: WeakValueDictionary[int, Replayable] = WeakValueDictionary()  # by the core's id


class Recorded(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Holds the latest observation, the episode's actions, and its return so far."""

    def __init__(self, env: Env, encoder: Encoder) -> None:
        super().__init__(env)
        self._encoder, self.log, self._steps = encoder, EpisodeLog(), 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._before_reset = self._between_episodes(with_rng=seed is None)
        self._actions: list[Any] = []
        self.episode_has_ended = False
        s, info = self.env.reset(seed=seed)
        self._see(s, info)
        return self.observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if len(self._actions) < LONGEST_REPLAY:
            self._actions.append(_copied(action))
        s, r, terminated, truncated, info = self.env.step(action)
        self.episode_has_ended = bool(terminated or truncated)
        self.log.extend([float(r)], [self.episode_has_ended], self._steps)
        self._steps += 1
        self._see(s, info)
        return self.observation, float(r), terminated, truncated, info

    def _see(self, s: Any, info: dict[str, Any]) -> None:
        # These are copies, since some environments change the arrays that they returned.
        self.observation, self.action_mask = _copied(s), _copied(info.get("action_mask"))

    def get_state(self) -> State:
        log = {"log": self.log.get_state()}
        if self.episode_has_ended:
            return log | self._between_episodes() | {"ended": True}
        actions = np.array(self._actions)
        return log | self._before_reset | {"actions": actions, "fingerprint": self._fingerprint()}

    def set_state(self, state: State) -> bool:
        """Returns whether the episode came back as it was."""
        is_exact = self._play_again(state) and self.log.get_state() == state["log"]
        self.log.take()
        return is_exact

    def _play_again(self, state: State) -> bool:
        if state.get("rng_before_reset"):  # If not, it is the first episode, which has begun.
            self.np_random.bit_generator.state = state["rng_before_reset"]
            set_wrapper_states(self.env, state.get("wrappers", []))
            self.log, self.episode_has_ended = EpisodeLog(), True
            if state.get("ended"):
                return True
            self.reset()
        for a in state.get("actions", ()):
            self.step(a if a.ndim else int(a))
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
        seen = self._encoder.encode(self.observation).astype(np.float32).tobytes()
        return zlib.crc32(seen + repr(self._rng_state).encode())


class Replayable(Recorded):
    """A driver's one environment. An episode that cannot go on is given up for a new one."""

    def __init__(self, env: Env, agent: Agent, seed: int | None) -> None:
        super().__init__(env, agent.encoder)
        self._agent = agent
        self.reset(seed=seed)
        self._rng_when_left = self._rng_state

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        _last_to_reset[id(self.unwrapped)] = self
        return super().reset(seed=seed)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Someone else may have used the environment in the meantime."""
        is_ours = _last_to_reset.get(id(self.unwrapped)) is self
        if not (self.episode_has_ended or (is_ours and self._rng_when_left == self._rng_state)):
            self._give_up_episode()
        self._steps = self._agent.steps
        try:
            yield
        finally:
            self._rng_when_left = self._rng_state

    def take_episodes(self) -> np.ndarray:
        return self.log.take()

    def _give_up_episode(self) -> None:
        self.log.earned, self.log.length, self.episode_has_ended = 0.0, 0, True
        self._agent.cut_episode()

    def set_state(self, state: State) -> bool:
        is_exact = super().set_state(state)
        self._rng_when_left = self._rng_state
        if not is_exact:
            self._give_up_episode()
        return is_exact


def in_play(
    env: Env | VectorEnv[Any, Any, Any], agent: Agent, seed: int | None
) -> Replayable | Copies:
    return Copies(env, agent, seed) if isinstance(env, VectorEnv) else Replayable(env, agent, seed)


def restore(player: Any, episode: State, put_data_back: Callable[[], None]) -> bool:
    """`player.set_state` plays the episode again, on the saved map, and so changes that data."""
    if episode.get("rng_before_reset"):  # The first episode goes on with no new reset.
        put_data_back()
    is_exact: bool = player.set_state(episode)
    put_data_back()
    return is_exact


def _copied(value: Any) -> Any:
    """As `deepcopy`, but quicker on what environments usually give."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if type(value) is dict:
        return {key: _copied(part) for key, part in value.items()}
    return value if value is None or isinstance(value, int | np.generic) else deepcopy(value)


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
