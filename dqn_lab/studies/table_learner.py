"""The tabular agent and its driver on a small MDP, made once for a job's seeds."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from gymnasium.spaces import Discrete

import agents
from agents.plumbing.fields import MOST_STEPS
from agents.tabular_settings import TabularSettings
from dqn_lab.lazy import table_simulator
from maze_env.mdp import NORMAL, WAY


@dataclass
class SmallMDP:
    settings: TabularSettings
    outcomes: np.ndarray  # [states, actions, ways, 4], with the columns of `maze_env.mdp`
    allowed: np.ndarray | None = None  # [states, actions]

    def _draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Episodes start in state 0, and the ways are equally likely."""
        randoms, ways = np.zeros((count, 3)), self.outcomes.shape[2]
        if ways > 1:
            randoms[:, WAY] = ways - 1 - np.floor(ways * rng.random(count))
        else:
            randoms[:, NORMAL] = rng.standard_normal(count)
        return randoms

    def start(self, seed: int) -> agents.TabularDriver:
        """A `TabularDriver` whose agent has learned nothing yet."""
        self._driver.agent.restart(seed)
        self._driver.restart(seed)
        return self._driver

    @cached_property
    def _driver(self) -> agents.TabularDriver:
        spaces = map(Discrete, self.outcomes.shape[:2])
        simulator = table_simulator.of_mdp(self.outcomes, self._draw, MOST_STEPS)
        if self.allowed is not None:
            simulator = simulator._replace(allowed=self.allowed.astype(np.float32))
        return agents.TabularDriver(
            agents.TabularAgent(*spaces, **asdict(self.settings)), simulator
        )
