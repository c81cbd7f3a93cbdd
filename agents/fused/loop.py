"""The fused loop: act, step, store and learn inside one XLA-compiled `while_loop`.

Read `FusedLoop._step` beside `PythonDriver.run`. It is the same loop over the same
functions, but one `sess.run` does thousands of steps.
"""

from functools import partial
from typing import Any, NamedTuple

from agents import noisy
from agents.dqn import DQN
from agents.fused import kernel, tensor_ops
from agents.fused.gradients import fast_gradients
from agents.fused.layers import FastLayers, project
from agents.fused.memory import PrioritizedTensorReplay, TensorReplay
from agents.graph import QGraph
from agents.parts import draw_action
from agents.plumbing.draws import Acting, Learning
from agents.plumbing.session import Variables
from agents.replay import Transition
from agents.tf1 import Tensor, tf


class Loop(NamedTuple):
    """What changes from step to step, besides the variables."""

    step: Tensor  # counted from the chunk's start, as is the next
    update: Tensor
    recent: Tensor  # [T, ...]  the chunk's transitions
    losses: Tensor  # [U]


class Chunk(NamedTuple):
    """What one `sess.run` is given. Arrays are padded: XLA compiles anew for each shape."""

    updates_before: Tensor  # since the last target copy
    updates_until: Tensor  # [T]  updates in this chunk, up to and including each step's
    learning: Learning
    simulated: Tensor = ()


class Episode(NamedTuple):
    """A simulator's episode under way."""

    state: Tensor
    elapsed: Tensor
    noise: Tensor
    randoms_used: Tensor


class Simulated(NamedTuple):
    """A simulator's part of a chunk."""

    steps: Tensor
    acting: Acting
    randoms: Tensor
    episode: Episode


class FusedLoop(QGraph):
    """A twin of an agent's graph, with the loop in place of a single update.

    It keeps nothing from one chunk to the next, so it serves any agent of the same settings.
    """

    layers_type = FastLayers

    def __init__(self, agent: DQN, simulator: Any, example: Chunk) -> None:
        self.simulator, self._example = simulator, example
        super().__init__(agent.net.parts, agent.encoder, 0)
        self.run(
            [variable.initializer for variable in self.graph.get_collection("local_variables")]
        )

    def f_of_noise(self, epsilon: Tensor) -> Tensor:  # type: ignore[override]
        return tensor_ops.computed_once(noisy.f(epsilon))

    def act(self, s: Tensor, allowed: Tensor, noise: Tensor = None) -> Tensor:
        noise = tf.zeros([self.noise_size]) if noise is None else noise
        return self.greedy_action(self.net("eval_net", s, noise), allowed)

    def _build_learning(self) -> None:
        self.net("target_net", self.batch.s, self.noise)  # The nets' variables are made outside.
        kernel.aim_for_one(self.settings, self.encoder)
        if self.settings.distributional:
            self.head.project = project
        self.copy_op = self.first_copy = tf.no_op()
        memory_type = PrioritizedTensorReplay if self.settings.prioritized else TensorReplay
        self.memory = memory_type(self.settings, self.encoder, self.act)
        self.chunk = tf.nest.map_structure(
            lambda a: tf.placeholder(a.dtype, a.shape), self._example
        )
        run = self._build_run()
        run.get_concrete_function()  # Tracing makes the optimiser's variables.

        # One call takes the agent's variables in, runs the loop, and gives them back.
        variables = Variables(self.graph)
        self.packed = variables.new_packed
        with tf.control_dependencies([variables.unpack_op]):
            results = run()
        with tf.control_dependencies([results[0]]):
            self.result = variables.pack(), *results

    def _build_run(self) -> Any:
        """A function that gives the chunk's transitions, its losses and the priorities."""
        return tf.function(self._run, jit_compile=True, autograph=False)

    def _run(self) -> tuple[Tensor, Tensor, list[Tensor], Episode]:
        given = self.chunk.simulated
        self._take_priorities()
        first = Loop(0, 0, *(tf.zeros(*table) for table in self._tables())), given.episode
        loop, episode = tf.while_loop(lambda loop, _: loop.step < given.steps, self._step, first)
        return loop.recent, loop.losses, self._priorities(), episode

    def _step(self, loop: Loop, episode: Episode) -> tuple[Loop, Episode]:
        given, simulator = self.chunk.simulated, self.simulator
        draw, allowed = _row(given.acting, loop.step), tf.ones([self.encoder.actions])

        # choose_action
        s = tf.cast(simulator.observe(episode.state, tensor_ops), self.encoder.dtype)
        renews = self.settings.renews_noise(tf.equal(episode.elapsed, 0))
        draw = draw._replace(noise=tf.where_v2(renews, draw.noise, episode.noise))
        a = self._choose_action(s, allowed, draw)

        # env.step
        randoms = tf.gather(given.randoms, episode.randoms_used)
        state, r, terminated = simulator.step(episode.state, a, randoms, tensor_ops)
        randoms_used = episode.randoms_used + int(simulator.steps_are_random)
        ended = terminated | (episode.elapsed + 1 >= simulator.time_limit)
        s_next = simulator.observe(state, tensor_ops)

        # env.reset, if the episode has ended
        start = simulator.start(tf.gather(given.randoms, randoms_used), tensor_ops)
        episode = Episode(
            state=tf.where_v2(ended, start, state),
            elapsed=tf.where_v2(ended, 0, episode.elapsed + 1),
            noise=draw.noise,
            randoms_used=randoms_used + tf.cast(ended, tf.int32),
        )

        # store_transition and learn
        step = Transition(s, a, r, s_next, terminated, ended, allowed)
        return self._store_and_learn(loop, step), episode

    def _choose_action(self, s: Tensor, allowed: Tensor, draw: Acting) -> Tensor:
        s, allowed = tf.cast(s, self.encoder.dtype), tf.cast(allowed, tf.float32)
        if self.explore:
            q = self.head.q_values(self.net("eval_net", s[None], draw.noise), self.settings.risk)
            a = self.parts.explore(q, allowed[None], draw.epsilon, draw.uniform)
        else:
            greedy = self.act(s[None], allowed[None], draw.noise)[0]
            a = tf.where_v2(draw.explores, draw_action(allowed, draw.uniform), greedy)
        return kernel.apart_if_slow(a)

    def _store(self, loop: Loop, step: Transition) -> Loop:
        self._memory_at(loop).add(step)
        return loop._replace(step=loop.step + 1, recent=self.memory.recent)

    def _store_and_learn(self, loop: Loop, step: Transition) -> Loop:
        due = tf.gather(self.chunk.updates_until, loop.step)
        return while_loop(lambda loop: loop.update < due, self._update, self._store(loop, step))

    def _update(self, loop: Loop) -> Loop:
        draw, memory = _row(self.chunk.learning, loop.update), self._memory_at(loop)
        slots, batch = memory.sample(draw.uniforms, draw.beta)
        with fast_gradients():
            result, _ = self.build_update(batch, draw.noises, draw.lr)
        # The loss has read the old priorities. If the new ones wait for it, XLA writes them
        # in place. Otherwise it copies the whole tree at every update.
        memory.reprioritize(slots, tf.where_v2(tf.is_finite(result.loss), result.errors, 0))
        updates = self.chunk.updates_before + loop.update + 1
        copy = partial(self.build_target_copy, self.settings.tau)
        tf.cond(tf.equal(updates % self.settings.target_every, 0), copy, tf.no_op)
        loss = kernel.apart_if_slow(result.loss)
        losses = tf.tensor_scatter_nd_update(loop.losses, [[loop.update]], [loss])
        return loop._replace(update=loop.update + 1, losses=losses)

    def _tables(self) -> list[tuple[Any, tf.DType]]:
        """The shape and type of `Loop.recent` and of `Loop.losses`."""
        steps, updates = self.chunk.updates_until.shape[0], self.chunk.learning.lr.shape[0]
        return [((steps, self.memory.width), tf.float64), ((updates,), tf.float32)]

    def _take_priorities(self) -> None:
        for array in self.memory.priorities:
            array.variable.assign(array.fed)

    def _priorities(self) -> list[Tensor]:
        return [array.variable.value() for array in self.memory.priorities]

    def _memory_at(self, loop: Loop) -> TensorReplay:
        self.memory.stored, self.memory.recent = self.memory.stored_before + loop.step, loop.recent
        return self.memory


def while_loop(condition: Any, body: Any, loop: Loop) -> Loop:
    return tf.while_loop(condition, lambda loop: [body(loop)], [loop])[0]


def _row(arrays: Any, index: Tensor) -> Any:
    return tf.nest.map_structure(lambda array: tf.gather(array, index), arrays)
