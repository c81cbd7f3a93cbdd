"""The fused driver: runs the fused loop on an agent, a chunk of steps at a time."""

from typing import Any

import numpy as np

from agents.checkpoint import State
from agents.dqn import DQN
from agents.fused.loop import Chunk, FusedLoop
from agents.fused.randoms import Randoms
from agents.interfaces import Simulator
from agents.plumbing.draws import Acting, Learning
from agents.plumbing.episodes import EpisodeLog
from agents.plumbing.errors import GraphFailed, NoCompiler
from agents.plumbing.spaces import aligned_zeros
from agents.prioritized import PrioritizedReplay
from agents.tf1 import tf

MOST_STEPS, MOST_DRAWS = 2000, 2_000_000  # in one chunk


class FusedDriver:
    name, in_mid_episode = "fused", False

    def __init__(
        self, agent: DQN, simulator: Simulator, seed: int | None = None, loop: Any = None
    ) -> None:
        """`loop` saves compiling: that of a driver with the same settings and simulator."""
        if not isinstance(simulator, Simulator):
            raise TypeError("the simulator lacks a part of agents.interfaces.Simulator")
        self.agent, self.simulator = agent, simulator
        self.log, self.randoms = EpisodeLog(), Randoms(simulator.draw_randoms, seed)
        self.state = simulator.start(self.randoms.take(1)[0], np)

        settings = agent.settings
        update_draws = settings.batch_size + 2 * agent.net.noise_size
        step_draws = agent.net.noise_size + update_draws * settings.learn_repeats
        self.chunk_steps = int(np.clip(MOST_DRAWS // step_draws, 1, MOST_STEPS))
        self.chunk_updates = -(-self.chunk_steps // settings.learn_every) * settings.learn_repeats
        self.loop: FusedLoop = loop or FusedLoop(agent, simulator, self._draw_chunk(0))
        try:
            self._run_loop(0)  # compiles
        except GraphFailed:
            _check_compiler()
            raise

    def run(self, steps: int) -> np.ndarray:
        """Act and learn. Returns the episodes that ended, as rows of step, return and length."""
        agent = self.agent
        end = agent.steps + steps
        while agent.steps < end:
            # Calibration happens outside the loop, so a chunk ends where it is due.
            stop = min(end, agent.calibration.next_fit(agent.steps), agent.steps + self.chunk_steps)
            self._run_chunk(int(stop) - agent.steps)
        return self.log.take()

    def _run_chunk(self, steps: int) -> None:
        agent = self.agent
        result, priorities, variables = self._run_loop(steps)
        agent.variables.write_packed(variables)

        transitions = self.loop.memory.unpack(result.recent[:steps])
        self.state = result.state
        self.randoms.take(result.randoms_used)
        if watch := getattr(self.simulator, "watch", None):
            watch(transitions.s_next)
        self.log.extend(transitions.r.tolist(), transitions.ended.tolist(), agent.steps)
        if isinstance(agent.memory, PrioritizedReplay):
            agent.memory.set_priorities(priorities)
        agent.absorb(transitions, result.losses[: result.update].tolist(), result.noise)

    def _run_loop(self, steps: int) -> Any:
        loop, memory = self.loop, self.agent.memory
        inputs = [loop.chunk, loop.memory.arrays, loop.memory.stored_before, loop.packed]
        inputs += [array.fed for array in loop.memory.priorities]
        values = [
            self._draw_chunk(steps),
            memory.arrays,
            memory.stored,
            self.agent.variables.read_packed(),
        ]
        values += getattr(memory, "priorities", [])
        feed_dict = dict(zip(tf.nest.flatten(inputs), tf.nest.flatten(values), strict=True))
        return loop.run(loop.result, feed_dict)

    def _draw_chunk(self, steps: int) -> Chunk:
        agent = self.agent
        counts = agent.steps + np.arange(steps)
        due = agent.settings.updates_due(counts + 1)
        acting = agent.draws.for_acting(counts)
        learning = agent.draws.for_learning((counts + 1).repeat(due))
        return Chunk(
            steps=np.int32(steps),
            updates_before=np.int32(agent.updates % agent.settings.target_every),
            updates_until=_padded(due.cumsum(dtype=np.int32), self.chunk_steps),
            acting=Acting(*(_padded(part, self.chunk_steps) for part in acting)),
            learning=Learning(*(_padded(part, self.chunk_updates) for part in learning)),
            randoms=_padded(self.randoms.peek(2 * steps + 1), 2 * self.chunk_steps + 1),
            state=np.asarray(self.state),
            elapsed=np.int32(self.log.length),
            noise=agent.noise,
        )

    def get_state(self) -> State:
        rng = self.randoms.rng.bit_generator.state
        return {"log": self.log.get_state(), "rng": rng, "state": np.asarray(self.state)}

    def set_state(self, state: State) -> bool:
        self.log.set_state(state["log"])
        self.randoms.rng.bit_generator.state, self.state = state["rng"], state["state"]
        return True


def _check_compiler() -> None:
    """A loop may fail to compile for many causes. XLA is to blame if nothing compiles."""
    try:
        _compile_square()
    except tf.errors.OpError as error:
        raise NoCompiler(error.message.strip().splitlines()[0]) from error


def _compile_square() -> None:
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [])
        session.run(tf.function(tf.square, jit_compile=True)(x), {x: 1.0})


def _padded(rows: np.ndarray, count: int) -> Any:
    if len(rows) == count:
        return rows
    padded = aligned_zeros((count, *rows.shape[1:]), rows.dtype)
    padded[: len(rows)] = rows
    return padded
