"""The fused driver: runs the fused loop on an agent, a chunk of steps at a time."""

from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.vector import VectorEnv

from agents.checkpoint import State
from agents.dqn import DQN
from agents.fused.exchange import Exchange, VectorExchange
from agents.fused.loop import Chunk, FusedLoop
from agents.fused.randoms import padded
from agents.fused.simulated import Simulation
from agents.interfaces import Simulator
from agents.plumbing.draws import Learning
from agents.plumbing.errors import GraphFailed, NoCompiler
from agents.prioritized import PrioritizedReplay
from agents.tf1 import tf

MOST_STEPS, MOST_VALUES = 2000, 2_000_000  # in one chunk


class FusedDriver:
    """Takes a Gymnasium environment, a vector environment or a `Simulator`."""

    name = "fused"

    def __init__(self, agent: DQN, env: Any, seed: int | None = None, loop: Any = None) -> None:
        """`loop` saves compiling: that of a driver with the same settings and environment."""
        settings, self.agent = agent.settings, agent
        update_draws = settings.batch_size + 3 * agent.net.noise_size
        step_size = agent.net.noise_size + update_draws * settings.learn_repeats
        step_size += 2 * agent.encoder.inputs + agent.encoder.actions
        self.chunk_steps = int(np.clip(MOST_VALUES // step_size, 1, MOST_STEPS))
        self.chunk_updates = -(-self.chunk_steps // settings.learn_every) * settings.learn_repeats

        self.side: Exchange | Simulation
        if isinstance(env, Env | VectorEnv):
            self.side = (Exchange if isinstance(env, Env) else VectorExchange)(agent, env, seed)
        elif isinstance(env, Simulator):
            self.side = Simulation(agent, env, seed, self.chunk_steps)
        else:
            raise TypeError("this is no environment, and it lacks a part of agents.Simulator")
        self.loop: FusedLoop = loop or self.side.make_loop(self._draw_chunk(0))
        try:
            self._run_chunk(0)  # compiles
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
        return self.side.take_episodes()

    def _run_chunk(self, steps: int) -> None:
        agent, side = self.agent, self.side
        with side.running(self.loop, steps, self._draw_chunk(steps)) as chunk:
            variables, recent, losses, priorities, *episode = self._run_loop(chunk)
            if not side.steps:
                return
            # The agent takes over the steps and the updates that the loop has made.
            transitions = self.loop.memory.unpack(recent[: side.steps])
            agent.net.parts.checked(transitions.a)
            side.absorb(transitions, *episode)
            agent.variables.write_packed(variables)
            if isinstance(agent.memory, PrioritizedReplay):
                agent.memory.set_priorities(priorities)
            agent.memory.extend(
                transitions._replace(r=agent.settings.reward_to_learn(transitions.r))
            )
            agent.count_updates(losses[: chunk.updates_until[side.steps - 1]].tolist())
            agent.calibration.fit_if_due(agent.updates)

    def _draw_chunk(self, steps: int) -> Chunk:
        agent = self.agent
        counts = agent.steps + 1 + np.arange(steps)
        due = agent.settings.updates_due(counts)
        learning = agent.draws.for_learning(counts.repeat(due))
        return Chunk(
            updates_before=np.int32(agent.updates % agent.settings.target_every),
            updates_until=padded(due.cumsum(dtype=np.int32), self.chunk_steps),
            learning=Learning(*(padded(part, self.chunk_updates) for part in learning)),
        )

    def _run_loop(self, chunk: Chunk) -> Any:
        loop, memory = self.loop, self.agent.memory
        inputs = [loop.chunk, loop.memory.fed_arrays, loop.memory.stored_before, loop.packed]
        inputs += loop.memory.fed_frames + [array.fed for array in loop.memory.priorities]
        values = [chunk, memory.plain_arrays, memory.stored, self.agent.variables.read_packed()]
        values += [pool.frames for pool in memory.pools] + getattr(memory, "priorities", [])
        feed_dict = dict(zip(tf.nest.flatten(inputs), tf.nest.flatten(values), strict=True))
        return loop.run(loop.result, feed_dict)

    @property
    def in_mid_episode(self) -> bool:
        return self.side.in_mid_episode

    def get_state(self) -> State:
        return self.side.get_state()

    def set_state(self, state: State) -> bool:
        return self.side.set_state(state)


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
