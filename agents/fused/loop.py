"""The fused loop: act, step, store and learn inside one XLA-compiled `while_loop`.

Read `FusedLoop._step` beside `PythonDriver.run`. It is the same loop over the same
functions, but one `sess.run` does thousands of steps.
"""

from typing import Any, NamedTuple

from agents import noisy
from agents.dqn import DQN
from agents.fused import tensor_ops
from agents.fused.gradients import fast_gradients
from agents.fused.memory import PrioritizedTensorReplay, TensorReplay
from agents.graph import QGraph
from agents.interfaces import Simulator
from agents.plumbing.draws import Acting, Learning
from agents.plumbing.session import Variables
from agents.replay import Transition
from agents.tf1 import Tensor, tf


class Loop(NamedTuple):
    """What changes from step to step, besides the variables."""

    step: Tensor  # counted from the chunk's start, as are the next two
    update: Tensor
    randoms_used: Tensor
    state: Tensor  # the environment's
    elapsed: Tensor  # steps in this episode
    noise: Tensor
    recent: Tensor  # [T, ...]  the chunk's transitions
    losses: Tensor  # [U]


class Chunk(NamedTuple):
    """What one `sess.run` is given. Arrays are padded: XLA compiles anew for each shape."""

    steps: Tensor
    updates_before: Tensor  # since the last target copy
    updates_until: Tensor  # [T]  updates in this chunk, up to and including each step's
    acting: Acting
    learning: Learning
    randoms: Tensor
    state: Tensor
    elapsed: Tensor
    noise: Tensor


class FusedLoop(QGraph):
    """A twin of an agent's graph, with the loop in place of a single update.

    It keeps nothing from one chunk to the next, so it serves any agent of the same settings.
    """

    def __init__(self, agent: DQN, simulator: Simulator, example: Chunk) -> None:
        self.simulator, self._example = simulator, example
        super().__init__(agent.settings, agent.encoder, 0, **agent.functions)
        self.run([array.variable.initializer for array in self.memory.priorities])

    def f_of_noise(self, epsilon: Tensor) -> Tensor:  # type: ignore[override]
        return tensor_ops.computed_once(noisy.f(epsilon))

    def act(self, s: Tensor, allowed: Tensor, noise: Tensor = None) -> Tensor:
        noise = tf.zeros([self.noise_size]) if noise is None else noise
        return self.greedy_action(self.net("eval_net", s, noise), allowed)

    def _build_learning(self) -> None:
        self.net("target_net", self.batch.s, self.noise)  # The nets' variables are made outside.
        self.copy_op = tf.no_op()
        memory_type = PrioritizedTensorReplay if self.settings.prioritized else TensorReplay
        self.memory = memory_type(self.settings, self.encoder, self.act)
        self.chunk = tf.nest.map_structure(
            lambda a: tf.placeholder(a.dtype, a.shape), self._example
        )
        run = tf.function(self._run, jit_compile=True, autograph=False)
        run.get_concrete_function()  # Tracing makes the optimiser's variables.

        # One call takes the agent's variables in, runs the loop, and gives them back.
        variables = Variables(self.graph)
        self.packed = variables.new_packed
        with tf.control_dependencies([variables.unpack_op]):
            last, priorities = run()
        with tf.control_dependencies([last.step]):
            self.result = last, priorities, variables.pack()

    def _run(self) -> tuple[Loop, list[Tensor]]:
        chunk, priorities = self.chunk, self.memory.priorities
        for array in priorities:
            array.variable.assign(array.fed)
        self.memory.begin_chunk(chunk.updates_until.shape[0])
        losses = tf.zeros(chunk.learning.lr.shape)
        first = Loop(0, 0, 0, chunk.state, chunk.elapsed, chunk.noise, self.memory.recent, losses)
        last = _while(lambda loop: loop.step < chunk.steps, self._step, first)
        return last, [array.variable.value() for array in priorities]

    def _step(self, loop: Loop) -> Loop:
        chunk, simulator, memory = self.chunk, self.simulator, self._memory_at(loop)
        draw, actions = _row(chunk.acting, loop.step), self.encoder.actions
        allowed = tf.ones([actions])

        # choose_action
        s = tf.cast(simulator.observe(loop.state, tensor_ops), self.encoder.dtype)
        noise = draw.noise
        if self.settings.noise_per == "episode":
            noise = tf.where_v2(loop.elapsed > 0, loop.noise, noise)
        greedy = self.act(s[None], allowed[None], noise)[0]
        a = tf.where_v2(draw.explores, tf.cast(draw.uniform * actions, tf.int32), greedy)

        # env.step
        randoms = tf.gather(chunk.randoms, loop.randoms_used)
        state, r, terminated = simulator.step(loop.state, a, randoms, tensor_ops)
        randoms_used = loop.randoms_used + int(simulator.steps_are_random)
        ended = terminated | (loop.elapsed + 1 >= simulator.time_limit)

        # store_transition
        s_next = simulator.observe(state, tensor_ops)
        memory.add(Transition(s, a, r, s_next, terminated, ended, allowed))

        # env.reset, if the episode has ended
        start = simulator.start(tf.gather(chunk.randoms, randoms_used), tensor_ops)
        loop = loop._replace(
            step=loop.step + 1,
            randoms_used=randoms_used + tf.cast(ended, tf.int32),
            state=tf.where_v2(ended, start, state),
            elapsed=tf.where_v2(ended, 0, loop.elapsed + 1),
            noise=noise,
            recent=memory.recent,
        )

        # learn
        due = tf.gather(chunk.updates_until, loop.step - 1)
        return _while(lambda loop: loop.update < due, self._update, loop)

    def _update(self, loop: Loop) -> Loop:
        draw, memory = _row(self.chunk.learning, loop.update), self._memory_at(loop)
        slots, batch = memory.sample(draw.uniforms, draw.beta)
        with fast_gradients():
            result, _ = self.build_update(batch, draw.noises, draw.lr)
        # The loss has read the old priorities. If the new ones wait for it, XLA writes them
        # in place. Otherwise it copies the whole tree at every update.
        memory.reprioritize(slots, tf.where_v2(tf.is_finite(result.loss), result.errors, 0))
        updates = self.chunk.updates_before + loop.update + 1
        tf.cond(tf.equal(updates % self.settings.target_every, 0), self.build_target_copy, tf.no_op)
        losses = tf.tensor_scatter_nd_update(loop.losses, [[loop.update]], [result.loss])
        return loop._replace(update=loop.update + 1, losses=losses)

    def _memory_at(self, loop: Loop) -> TensorReplay:
        self.memory.stored, self.memory.recent = self.memory.stored_before + loop.step, loop.recent
        return self.memory


def _while(condition: Any, body: Any, loop: Loop) -> Loop:
    return tf.while_loop(condition, lambda loop: [body(loop)], [loop])[0]


def _row(arrays: Any, index: Tensor) -> Any:
    return tf.nest.map_structure(lambda array: tf.gather(array, index), arrays)
