"""The fused loop around an environment that runs in Python.

The graph's loop takes turns between two ops. A Python op steps the environment, and one compiled
function stores those steps, learns, and chooses the next actions. They pass one array of numbers.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from agents.dqn import DQN
from agents.fused.loop import Chunk, FusedLoop, Loop, while_loop
from agents.fused.tensor_ops import Array
from agents.plumbing.draws import Acting
from agents.replay import Transition
from agents.tf1 import Tensor, tf


class Message(NamedTuple):
    """From Python to the compiled function. Each array has a row for each copy."""

    counts: Any  # steps and updates made so far; and the rows in use, of steps and of states
    steps: Any  # [copies, a transition's width]
    s: Any  # the states to act in
    allowed: Any
    draws: Any  # `Acting`, without its noise
    noise: Any

    @staticmethod
    def shapes(agent: DQN, copies: int) -> list[tuple[int, ...]]:
        width = sum(int(np.prod(array.shape[1:])) for array in agent.memory.arrays)
        encoder = agent.encoder
        rows = (width,), (encoder.inputs,), (encoder.actions,), (3,), agent.noise.shape
        return [(4,), *((copies, *row) for row in rows)]

    @classmethod
    def within(cls, numbers: Any, shapes: list[tuple[int, ...]], xp: Any) -> Message:
        """The parts of one flat array. With NumPy, they are views of it."""
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        parts = zip([0, *ends], ends, shapes, strict=False)
        return cls(*(xp.reshape(numbers[start:end], shape) for start, end, shape in parts))


class EnvLoop(FusedLoop):
    """Set `exchange` before running it: the last actions [copies] → the next message,
    and whether its steps bring an update.
    """

    exchange: Callable[[np.ndarray], tuple[np.ndarray, bool]]

    def __init__(self, agent: DQN, copies: int, example: Chunk) -> None:
        self.copies, self._shapes = copies, Message.shapes(agent, copies)
        super().__init__(agent, None, example)

    def _build_learning(self) -> None:
        # The usual executor is slower, and its stack grows with each turn until it overflows.
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            super()._build_learning()

    def _build_run(self) -> Any:
        # XLA writes a variable in place, but would copy an argument at each call.
        self._recent, self._losses = (Array(*table).variable for table in self._tables())
        size = sum(int(np.prod(shape)) for shape in self._shapes)

        def compiled(store: Callable[[Loop, Transition], Loop]) -> Any:
            body = partial(self._store_and_act, store)
            function = tf.function(body, jit_compile=True, autograph=False)
            function.get_concrete_function(tf.TensorSpec([size], tf.float64))
            return function

        # A call costs time for each variable that it may change, so turns without updates
        # have a function of their own.
        learning = compiled(self._store_and_learn)
        acting = compiled(self._store) if self.settings.learn_every > self.copies else None

        def turn(_: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
            numbers, learns = tf.numpy_function(
                lambda actions: self.exchange(actions), [actions], [tf.float64, tf.bool]
            )
            numbers.set_shape([size])
            if not acting:
                return learning(numbers)
            return tf.cond(learns, lambda: learning(numbers), lambda: acting(numbers))

        def run() -> tuple[Tensor, Tensor, list[Tensor]]:
            self._take_priorities()
            first = True, tf.zeros([self.copies], tf.int32)
            tf.while_loop(lambda goes_on, _: goes_on, turn, first, parallel_iterations=1)
            return self._recent.value(), self._losses.value(), self._priorities()

        return tf.function(run, autograph=False)

    def _store_and_act(self, store: Any, numbers: Tensor) -> tuple[Tensor, Tensor]:
        message = Message.within(numbers, self._shapes, tf)
        first, update, steps, states = tf.unstack(tf.cast(message.counts, tf.int32))

        def store_next(loop: Loop) -> Loop:
            row = tf.gather(message.steps, [loop.step - first])
            return store(loop, Transition(*(x[0] for x in self.memory.unpack(row))))

        loop = Loop(first, update, self._recent.value(), self._losses.value())
        loop = while_loop(lambda loop: loop.step < first + steps, store_next, loop)
        self._recent.assign(loop.recent)
        self._losses.assign(loop.losses)

        def choose(copy: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
            s, allowed, draws, noise = (tf.gather(x, copy) for x in message[2:])
            draw = Acting(draws[0] > 0, draws[1], draws[2], tf.cast(noise, tf.float32))
            a = self._choose_action(s, allowed, draw)
            return copy + 1, tf.where_v2(tf.equal(tf.range(self.copies), copy), a, actions)

        begin = 0, tf.zeros([self.copies], tf.int32)
        if self.copies == 1:  # A loop has a cost of its own.
            return states > 0, choose(*begin)[1]
        return states > 0, tf.while_loop(lambda copy, _: copy < states, choose, begin)[1]
