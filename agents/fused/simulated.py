"""What the fused driver keeps of an environment whose step is in the graph."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from agents.checkpoint import State
from agents.dqn import DQN
from agents.fused.loop import Chunk, Episode, FusedLoop, Simulated
from agents.fused.randoms import Randoms, padded
from agents.interfaces import Simulator
from agents.plumbing.draws import Acting
from agents.plumbing.episodes import EpisodeLog
from agents.replay import Transition


class Simulation:
    in_mid_episode = False  # No Gymnasium environment is in use.

    def __init__(self, agent: DQN, simulator: Simulator, seed: int | None, most_steps: int) -> None:
        self.agent, self.simulator, self.most_steps = agent, simulator, most_steps
        self.log, self.randoms = EpisodeLog(), Randoms(simulator.draw_randoms, seed)
        self.state = simulator.start(self.randoms.take(1)[0], np)

    def make_loop(self, example: Chunk) -> FusedLoop:
        return FusedLoop(self.agent, self.simulator, example._replace(simulated=self._draw(0)))

    @contextmanager
    def running(self, loop: FusedLoop, steps: int, chunk: Chunk) -> Iterator[Chunk]:
        self.steps = steps
        yield chunk._replace(simulated=self._draw(steps))

    def _draw(self, steps: int) -> Simulated:
        agent, most = self.agent, self.most_steps
        acting = agent.draws.for_acting(agent.steps + np.arange(steps))
        return Simulated(
            steps=np.int32(steps),
            acting=Acting(*(padded(part, most) for part in acting)),
            randoms=padded(self.randoms.peek(2 * steps + 1), 2 * most + 1),
            episode=Episode(
                np.asarray(self.state), np.int32(self.log.length), agent.noise, np.int32(0)
            ),
        )

    def absorb(self, steps: Transition, episode: Episode) -> None:
        agent, self.state = self.agent, episode.state
        agent.noise, agent.episode_begins = episode.noise, bool(steps.ended[-1])
        self.randoms.take(episode.randoms_used)
        self.log.extend(steps.r.tolist(), steps.ended.tolist(), agent.steps)
        if watch := getattr(self.simulator, "watch", None):
            watch(steps.s_next)

    def take_episodes(self) -> np.ndarray:
        return self.log.take()

    def get_state(self) -> State:
        rng = self.randoms.rng.bit_generator.state
        return {"log": self.log.get_state(), "rng": rng, "state": np.asarray(self.state)}

    def set_state(self, state: State) -> bool:
        if "state" not in state:  # The environment ran in Python then.
            self.agent.cut_episode()
            return False
        self.log.set_state(state["log"])
        self.randoms.rng.bit_generator.state, self.state = state["rng"], state["state"]
        return True
