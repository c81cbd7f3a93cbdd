"""The fused driver: gives the fused loop its random numbers, a chunk of steps at a time."""

from typing import Any

import numpy as np

from agents.checkpoint import State
from agents.dqn import DQN
from agents.draws import Acting, Learning
from agents.episodes import EpisodeLog
from agents.errors import GraphFailed
from agents.fused_loop import Chunk, FusedLoop, Simulator
from agents.graph import QGraph
from agents.luck import Luck
from agents.tf1 import tf

MOST_STEPS, MOST_DRAWS = 2000, 2_000_000  # in one chunk


class NoCompiler(RuntimeError):
    """XLA cannot compile the loop on this machine."""


class FusedDriver:
    name = "fused"

    def __init__(self, agent: DQN, simulator: Simulator, seed: int | None = None) -> None:
        self.agent, self.simulator = agent, simulator
        settings = agent.settings
        update_draws = settings.batch_size + 2 * agent.net.noise_size
        step_draws = agent.net.noise_size + update_draws * settings.learn_repeats
        self.chunk_steps = int(np.clip(MOST_DRAWS // step_draws, 1, MOST_STEPS))
        self.chunk_updates = -(-self.chunk_steps // settings.learn_every) * settings.learn_repeats
        self.restart(seed)

        # The agent's graph is closed to new ops, so the loop runs in a twin of it.
        twin = QGraph(settings, agent.coding, *agent.functions, seed=0)
        self.loop = FusedLoop(twin, simulator, self._draw_chunk(0))
        try:
            self._run_chunk(0)  # compiles
        except GraphFailed:
            _check_compiler()
            raise

    def restart(self, seed: int | None) -> None:
        self.log, self.luck = EpisodeLog(), Luck(self.simulator.draw_luck, seed)
        self.state = self.simulator.start(self.luck.take(1)[0], np)

    def run(self, steps: int) -> np.ndarray:
        """Act and learn. Returns the episodes that ended, as rows of step, return and length."""
        agent = self.agent
        end = agent.steps + steps
        while agent.steps < end:
            # Calibration happens outside the loop, so a chunk ends where it is due.
            stop = min(end, agent.calibration.next_fit(agent.steps), agent.steps + self.chunk_steps)
            self._run_chunk(int(stop) - agent.steps)
            agent.calibrate_if_due()
        return self.log.take()

    def _run_chunk(self, steps: int) -> None:
        agent, loop = self.agent, self.loop
        if agent.fetch_memory != self._fetch_memory:
            for array, contents in zip(loop.memory.arrays, agent.memory.arrays, strict=True):
                array.load(loop.net.session, contents)

        chunk = self._draw_chunk(steps)
        feed_dict = dict(zip(tf.nest.flatten(loop.chunk), tf.nest.flatten(chunk), strict=True))
        loop.net.write_variables(agent.net.read_variables())
        result = loop.net.run(loop.result, feed_dict)
        agent.net.write_variables(loop.net.read_variables())

        self.luck.take(result.luck_used)
        self.state, agent.noise = result.state, result.noise
        for r, ended in result.step_log[:steps].tolist():
            agent.steps += 1
            self.log.add(r, ended, agent.steps)
        agent.episode_begins = self.log.length == 0
        agent.fetch_memory = self._fetch_memory
        agent.count_updates(*result.update_log[: result.update].T.tolist())

    def _draw_chunk(self, steps: int) -> Chunk:
        agent = self.agent
        counts = agent.steps + np.arange(steps)
        due = agent.settings.updates_due(counts + 1)
        acting, learning = (
            agent.draws.acting(counts),
            agent.draws.learning((counts + 1).repeat(due)),
        )
        return Chunk(
            steps=np.int32(steps),
            steps_before=np.int32(agent.steps),
            updates_before=np.int32(agent.updates % agent.settings.target_every),
            updates_until=_padded(due.cumsum(dtype=np.int32), self.chunk_steps),
            acting=Acting(*(_padded(part, self.chunk_steps) for part in acting)),
            learning=Learning(*(_padded(part, self.chunk_updates) for part in learning)),
            luck=_padded(self.luck.peek(2 * steps + 1), 2 * self.chunk_steps + 1),
            state=np.asarray(self.state),
            elapsed=np.int32(self.log.length),
            noise=agent.noise,
        )

    def _fetch_memory(self) -> list[np.ndarray]:
        return self.loop.net.run([array.variable for array in self.loop.memory.arrays], {})

    def get_state(self) -> State:
        return {
            "log": self.log.get_state(),
            "rng": self.luck.rng.bit_generator.state,
            "state": np.asarray(self.state),
        }

    def set_state(self, state: State) -> bool:
        """Returns True: a simulator always comes back as it was."""
        self.log.set_state(state["log"])
        self.luck.rng.bit_generator.state = state["rng"]
        self.state = state["state"]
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
    padded = np.zeros((count, *rows.shape[1:]), rows.dtype)
    padded[: len(rows)] = rows
    return padded
