"""Several copies of an environment, stepped together by a Gymnasium vector environment.

In a round, the agent chooses an action for each copy, and all of them step. It then stores the
round's steps one by one, and learns after each as it does with one environment.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import iterate

from agents.checkpoint import State
from agents.plumbing.spaces import Encoded, check_reward
from agents.plumbing.storage import field_types
from agents.replay import Transition


def run_rounds(agent: Any, copies: Copies, steps: int) -> np.ndarray:
    """The Python driver's loop. A round may go on from one call to the next."""
    action_at = agent.encoder.action_at
    with copies.in_use():
        for _ in range(steps):
            while not copies.steps_waiting:
                copies.step([_choose(agent, copies, copy) for copy in copies.acting])
            s, a, r, s_next, terminated, ended, allowed, next_at = (x[0] for x in copies.take(1))
            agent.store_transition(
                Encoded(s), action_at(a), r, Encoded(s_next), terminated, ended, Encoded(allowed)
            )
            if memory := getattr(agent, "memory", None):
                memory.arrays.next_at[(memory.stored - 1) % memory.capacity] = next_at
            agent.learn()
    return copies.take_episodes()


def _choose(agent: Any, copies: Copies, copy: Any) -> int:
    """A noisy net acts under other noise in each copy."""
    if is_noisy := bool(copies.noise.size):
        agent.noise, agent.episode_begins = copies.noise[copy].copy(), copies.lengths[copy] == 0
    action = agent.choose_action(Encoded(copies.s[copy]), Encoded(copies.allowed[copy]))
    if is_noisy:
        copies.noise[copy] = agent.noise
    return int(agent.encoder.action_index(action))


class Copies:
    """Turns each step of a vector environment into transitions, none of which crosses a reset."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], agent: Any, seed: int | None) -> None:
        self.envs, self.agent, self.encoder, self.count = envs, agent, agent.encoder, envs.num_envs
        self.mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self.noise = np.zeros((self.count, len(getattr(agent, "noise", ()))), np.float32)
        no_steps = (np.zeros(0, kind) for kind in field_types(self.encoder).values())
        self.waiting = Transition(*no_steps)  # the round's, until they are taken
        self.episodes = np.empty((0, 3))  # those that have ended: step, return and length
        # Gymnasium gives the copies the seeds that follow, which another run may have.
        self._reset(None if seed is None else int(np.random.default_rng(seed).integers(2**31)))

    def _reset(self, seed: int | None) -> None:
        observations, info = self.envs.reset(seed=seed)
        self.acting = np.arange(self.count)  # the copies that take an action in the next round
        self.earned, self.lengths = np.zeros(self.count), np.zeros(self.count, np.int64)
        self.s, self.allowed = (
            self._rows(observations),
            np.ones((self.count, self.encoder.actions), np.float32),
        )
        self._read_masks(info, self.acting)

    @property
    def steps_waiting(self) -> int:
        return len(self.waiting.a)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.steps = self.agent.steps  # those taken, which the fused driver hands over later
        yield

    def step(self, actions: Any) -> None:
        """One round, given the index of an action for each of the `acting` copies."""
        acted, s, a = self.acting, self.s, np.zeros(self.count, np.int32)
        a[acted] = actions
        observations, r, terminated, truncated, info = self.envs.step(self.encoder.action_at(a))
        check_reward(r[np.abs(r).argmax()])  # A NaN counts as the largest.
        self.s, ended = self._rows(observations), np.logical_or(terminated, truncated)
        s_next, terminated, last_info = self.s.copy(), np.array(terminated, bool), info
        allowed_next, finished = np.ones_like(self.allowed), np.flatnonzero(ended)

        # What a copy shows at its episode's end depends on when Gymnasium resets it.
        if self.mode is AutoresetMode.SAME_STEP and len(finished):
            s_next[finished] = self.encoder.encode_each(list(info["final_obs"][finished]))
            last_info = info["final_info"]
        for copy in finished:
            terminated[copy], allowed_next[copy] = self.encoder.ending(
                s_next[copy], terminated[copy], True, _mask(last_info, copy)
            )
        self._read_masks(info, np.flatnonzero(~ended))
        allowed_next[~ended] = self.allowed[~ended]
        self._begin_episodes(ended, info)

        # A copy's next step is stored after the rest of this round and those before it in the next.
        next_at = len(acted) - np.arange(len(acted)) + self.acting.searchsorted(acted)
        fields = (s, a, r, s_next, terminated, ended, allowed_next)
        self.waiting = Transition(*(field[acted] for field in fields))._replace(next_at=next_at)
        self._log(acted, self.waiting)

    def _begin_episodes(self, ended: np.ndarray, info: dict[str, Any]) -> None:
        if self.mode is AutoresetMode.NEXT_STEP:  # These copies spend the next round on a reset.
            self.acting = np.flatnonzero(~ended)
        elif ended.any():
            if self.mode is AutoresetMode.DISABLED:
                observations, info = self.envs.reset(options={"reset_mask": ended})
                self.s[ended] = self._rows(observations)[ended]
            self._read_masks(info, np.flatnonzero(ended))

    def _rows(self, observations: Any) -> np.ndarray:
        if not isinstance(observations, np.ndarray):
            observations = list(iterate(self.envs.observation_space, observations))
        return self.encoder.encode_each(observations).astype(self.encoder.dtype)

    def _read_masks(self, info: dict[str, Any], copies: np.ndarray) -> None:
        self.allowed[copies] = 1
        for copy in copies if "action_mask" in info or self.encoder.has_mask else ():
            self.allowed[copy] = self.encoder.allowed(_mask(info, copy), self.s[copy])

    def _log(self, acted: np.ndarray, steps: Transition) -> None:
        self.earned[acted] += steps.r
        self.lengths[acted] += 1
        for place in np.flatnonzero(steps.ended):
            copy = acted[place]
            episode = self.steps + place + 1, self.earned[copy], self.lengths[copy]
            self.episodes = np.vstack([self.episodes, episode])
            self.earned[copy] = self.lengths[copy] = 0

    def take(self, most: int) -> Transition:
        """The next of the steps that wait to be stored."""
        taken = Transition(*(field[:most] for field in self.waiting))
        self.waiting = Transition(*(field[most:] for field in self.waiting))
        self.steps += len(taken.a)
        return taken

    def take_episodes(self) -> np.ndarray:
        """Those whose last step has been stored."""
        count = np.count_nonzero(self.episodes[:, 0] <= self.agent.steps)
        taken, self.episodes = np.split(self.episodes, [count])
        return taken

    episode_has_ended = False  # Some copy is always under way.
    _saved = ("s", "allowed", "acting", "earned", "lengths", "noise", "episodes")

    def get_state(self) -> State:
        """The copies' own states are part of it, if the vector environment can give them."""
        envs = getattr(self.envs, "get_state", lambda: None)()
        state = {name: getattr(self, name).copy() for name in self._saved}
        return state | {"waiting": list(self.waiting), "envs": envs}

    def set_state(self, state: State) -> bool:
        """Returns whether the episodes came back as they were. If not, new ones begin."""
        vars(self).update({name: state[name].copy() for name in self._saved})
        self.waiting = Transition(*state["waiting"])
        is_exact = state["envs"] is not None and self.envs.set_state(state["envs"])  # type: ignore[attr-defined]
        if not is_exact:
            self._reset(None)
            self.waiting = self.waiting._replace(ended=np.ones(self.steps_waiting, bool))
            if memory := getattr(self.agent, "memory", None):
                memory.arrays.ended[(memory.stored - 1 - self.acting) % memory.capacity] = True
        return bool(is_exact)


def _mask(info: dict[str, Any], copy: Any) -> Any:
    is_given = "action_mask" in info and ("_action_mask" not in info or info["_action_mask"][copy])
    return info["action_mask"][copy] if is_given else None
