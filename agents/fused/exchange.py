"""The Python op of `EnvLoop`: it steps the environment, and writes the next message."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from agents.dqn import DQN
from agents.fused.env_loop import EnvLoop, Message
from agents.fused.loop import Chunk
from agents.fused.memory import columns_of
from agents.plumbing.replayable import in_play
from agents.plumbing.spaces import check_reward
from agents.replay import Transition


class Exchange:
    """With one environment. An error ends the chunk, and waits in `error` until it is over."""

    def __init__(self, agent: DQN, env: Any, seed: int | None) -> None:
        self.agent, self.encoder = agent, agent.encoder
        self.env: Any = in_play(env, agent, seed)
        self._checked = agent.net.parts.checked
        self.copies = getattr(env, "num_envs", 1)
        self.take_episodes = self.env.take_episodes
        self.get_state, self.set_state = self.env.get_state, self.env.set_state
        shapes = Message.shapes(agent, self.copies)
        self._numbers = np.zeros(sum(int(np.prod(shape)) for shape in shapes))
        self.message = Message.within(self._numbers, shapes, np)
        self._columns = columns_of(self.message.steps, agent.memory.arrays)
        self.error: BaseException | None = None
        self._is_in_call = False

    def make_loop(self, example: Chunk) -> EnvLoop:
        return EnvLoop(self.agent, self.copies, example)

    @property
    def in_mid_episode(self) -> bool:
        return not self.env.episode_has_ended

    @contextmanager
    def running(self, loop: Any, steps: int, chunk: Chunk) -> Iterator[Chunk]:
        self.steps, self._wanted, self._updates = 0, steps, [0, *chunk.updates_until.tolist()]
        self.error, self._states, loop.exchange = None, 0, self
        self._begin(steps)
        with self.env.in_use(), ExitStack() as undo:
            is_main = threading.current_thread() is threading.main_thread()
            for number in (signal.SIGINT, signal.SIGTERM) * is_main:
                if callable(handler := signal.getsignal(number)):
                    signal.signal(number, partial(self._on_signal, handler))
                    undo.callback(signal.signal, number, handler)
            yield chunk
        if self.error:
            raise self.error

    def _begin(self, steps: int) -> None:
        self._row: Any = None  # the state that is acted in
        draws = self.agent.draws.for_acting(self.agent.steps + np.arange(steps))
        self._draws = zip(np.column_stack(draws[:3]), draws.noise, strict=True)

    def absorb(self, steps: Transition) -> None:
        """The environment has kept its own record."""

    def _on_signal(self, handler: Any, *arguments: object) -> None:
        """Raised in TensorFlow's own code, a KeyboardInterrupt would lose the chunk."""
        try:
            handler(*arguments)
        except BaseException as error:
            was_asked_before, self.error = self.error, error
            if was_asked_before and self._is_in_call:  # The environment may hang.
                raise

    def __call__(self, actions: np.ndarray) -> tuple[np.ndarray, bool]:
        count = 0
        try:
            self._is_in_call = True
            count, self._states = self._step(self._checked(actions[: self._states])), 0
            if self.steps + count < self._wanted and not self.error:
                self._states = self._ask(self.agent.steps + self.steps + count)
        except BaseException as error:
            self.error, self._states = error, 0
        self._is_in_call = False
        updates = self._updates[self.steps]
        self.message.counts[:] = self.steps, updates, count, self._states
        self.steps += count
        return self._numbers.copy(), self._updates[self.steps] > updates

    def _step(self, actions: np.ndarray) -> int:
        """Take the actions that were asked for. Returns how many steps it has written."""
        if not len(actions):
            return 0
        env, encoder = self.env, self.encoder
        s_next, r, terminated, truncated, _ = env.step(encoder.action_at(actions[0]))
        check_reward(r)
        s, self._row = self._row, encoder.encode(s_next)
        ended = env.episode_has_ended
        terminated, self._allowed = encoder.ending(
            self._row, terminated, truncated, env.action_mask
        )
        self._write(0, Transition(s, actions[0], r, self._row, terminated, ended, self._allowed))
        self.agent.episode_begins = ended
        return 1

    def _write(self, rows: int | slice, steps: Transition) -> None:
        for column, values in zip(self._columns, steps, strict=True):
            column[rows] = values

    def _ask(self, steps: int) -> int:
        """Write the states to act in, with their random numbers. Returns how many there are."""
        agent, env, message = self.agent, self.env, self.message
        if env.episode_has_ended:
            self._row = None
            env.reset()
        if self._row is None:
            self._row = self.encoder.encode(env.observation)
            self._allowed = self.encoder.allowed(env.action_mask, self._row)
        message.s[0], message.allowed[0] = self._row, self._allowed
        message.draws[0], noise = next(self._draws)
        if agent.settings.noisy:
            if agent.settings.renews_noise(agent.episode_begins):
                agent.noise = noise
            message.noise[0] = agent.noise
        return 1


class VectorExchange(Exchange):
    def _begin(self, steps: int) -> None:
        """How many actions a chunk needs is not known beforehand, so each round draws its own."""

    def _step(self, actions: np.ndarray) -> int:
        if len(actions):
            self.env.step(actions)
        steps = self.env.take(self._wanted - self.steps)
        self._write(slice(len(steps.a)), steps)
        return len(steps.a)

    def _ask(self, steps: int) -> int:
        env, message = self.env, self.message
        while not len(env.acting):  # All the copies spend this round on a reset.
            env.step([])
        acting, count = env.acting, len(env.acting)
        draw = self.agent.draws.for_acting(np.full(count, steps))
        renews = self.agent.settings.renews_noise(env.lengths[acting] == 0)
        env.noise[acting[renews]] = draw.noise[renews]
        message.s[:count], message.allowed[:count] = env.s[acting], env.allowed[acting]
        message.draws[:count], message.noise[:count] = np.column_stack(draw[:3]), env.noise[acting]
        return count
