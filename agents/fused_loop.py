"""The fused loop: act, step, store and learn inside one XLA-compiled `while_loop`.

Read `FusedLoop._step` beside `PythonDriver.run`. It is the same loop over the same
functions, but one `sess.run` does thousands of steps.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from agents import tensor_ops
from agents.draws import Acting, Learning
from agents.graph import QGraph
from agents.replay import Replay
from agents.tf1 import Tensor, tf


class Simulator(Protocol):
    """An environment whose step runs on NumPy arrays or on tensors, as `xp` says."""

    time_limit: int
    steps_need_luck: bool

    def draw_luck(self, rng: np.random.Generator, count: int) -> np.ndarray: ...
    def start(self, luck: Tensor, xp: Any) -> Tensor: ...
    def observe(self, state: Tensor, xp: Any) -> Tensor: ...
    def step(
        self, state: Tensor, action: Tensor, luck: Tensor, xp: Any
    ) -> tuple[Tensor, Tensor, Tensor]: ...


class Loop(NamedTuple):
    """What changes from step to step, besides the variables."""

    step: Tensor  # counted from the chunk's start, as are the next two
    update: Tensor
    luck_used: Tensor
    state: Tensor  # the environment's
    elapsed: Tensor  # steps in this episode
    noise: Tensor
    step_log: Tensor  # [T, 2]  reward, whether the episode ended
    update_log: Tensor  # [U, 2]  loss, clipped mass


class Chunk(NamedTuple):
    """What one `sess.run` is given. Arrays are padded: XLA compiles anew for each shape."""

    steps: Tensor
    steps_before: Tensor
    updates_before: Tensor  # since the last target copy
    updates_until: Tensor  # [T]  updates in this chunk, up to and including each step's
    acting: Acting
    learning: Learning
    luck: Tensor
    state: Tensor
    elapsed: Tensor
    noise: Tensor


class FusedLoop:
    """Adds the loop to an agent's graph. Feed `chunk` and fetch `result`."""

    def __init__(self, net: QGraph, simulator: Simulator, example: Chunk) -> None:
        self.net, self.settings, self.simulator = net, net.settings, simulator
        self.actions = net.coding.actions
        with net.graph.as_default(), tf.name_scope("fused"):
            self.memory = Replay(net.settings, net.coding.inputs, self.actions, tensor_ops)
            self.chunk = tf.nest.map_structure(lambda a: tf.placeholder(a.dtype, a.shape), example)
            self.result = tf.function(self._run, jit_compile=True, autograph=False)(self.chunk)

    def _run(self, chunk: Chunk) -> Loop:
        first = Loop(
            step=0,
            update=0,
            luck_used=0,
            state=chunk.state,
            elapsed=chunk.elapsed,
            noise=chunk.noise,
            step_log=tf.zeros([chunk.updates_until.shape[0], 2], tf.float64),
            update_log=tf.zeros([chunk.learning.lr.shape[0], 2]),
        )
        return _while(
            lambda loop: loop.step < chunk.steps, lambda loop: self._step(chunk, loop), first
        )

    def _step(self, chunk: Chunk, loop: Loop) -> Loop:
        simulator, draw = self.simulator, _row(chunk.acting, loop.step)
        allowed = tf.ones([self.actions])

        # choose_action
        s = simulator.observe(loop.state, tensor_ops)
        noise = draw.noise
        if self.settings.noise_per == "episode":
            noise = tf.where_v2(loop.elapsed > 0, loop.noise, noise)
        greedy = self.net.build_action(s[None], allowed[None], noise)[0]
        a = tf.where_v2(draw.explores, tf.cast(draw.uniform * self.actions, tf.int32), greedy)

        # env.step
        luck = tf.gather(chunk.luck, loop.luck_used)
        state, r, terminated = simulator.step(loop.state, a, luck, tensor_ops)
        luck_used = loop.luck_used + int(simulator.steps_need_luck)
        ended = terminated | (loop.elapsed + 1 >= simulator.time_limit)

        # store_transition
        s_next = simulator.observe(state, tensor_ops)
        self.memory.add(chunk.steps_before + loop.step, s, a, r, s_next, terminated, ended, allowed)

        # env.reset, if the episode has ended
        start = simulator.start(tf.gather(chunk.luck, luck_used), tensor_ops)
        loop = loop._replace(
            step=loop.step + 1,
            luck_used=luck_used + tf.cast(ended, tf.int32),
            state=tf.where_v2(ended, start, state),
            elapsed=tf.where_v2(ended, 0, loop.elapsed + 1),
            noise=noise,
            step_log=_with_row(loop.step_log, loop.step, [r, ended]),
        )

        # learn
        due = tf.gather(chunk.updates_until, loop.step - 1)
        return _while(lambda loop: loop.update < due, lambda loop: self._update(chunk, loop), loop)

    def _update(self, chunk: Chunk, loop: Loop) -> Loop:
        draw = _row(chunk.learning, loop.update)
        slots, batch = self.memory.sample(chunk.steps_before + loop.step, draw.uniforms, draw.beta)
        result, _ = self.net.build_update(batch, draw.noises, draw.lr)
        # The loss has read the old priorities. If the new ones wait for it, XLA writes them
        # in place. Otherwise it copies the whole tree at every update.
        self.memory.reprioritize(slots, tf.where_v2(tf.is_finite(result.loss), result.errors, 0))
        updates = chunk.updates_before + loop.update + 1
        tf.cond(
            tf.equal(updates % self.settings.target_every, 0), self.net.build_target_copy, tf.no_op
        )
        return loop._replace(
            update=loop.update + 1,
            update_log=_with_row(loop.update_log, loop.update, [result.loss, result.clipped]),
        )


def _while(condition: Any, body: Any, loop: Loop) -> Loop:
    return tf.while_loop(condition, lambda loop: [body(loop)], [loop])[0]


def _row(arrays: Any, index: Tensor) -> Any:
    return tf.nest.map_structure(lambda array: tf.gather(array, index), arrays)


def _with_row(table: Tensor, index: Tensor, values: list[Tensor]) -> Tensor:
    return tf.tensor_scatter_nd_update(
        table, [[index]], [[tf.cast(v, table.dtype) for v in values]]
    )
