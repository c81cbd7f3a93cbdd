"""The tabular agent and its driver on a small MDP, made once for a job's seeds."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from gymnasium.spaces import Discrete

import agents
from agents.interfaces import DrawRandoms
from agents.plumbing.fields import MOST_STEPS
from agents.tabular_settings import TabularSettings
from dqn_lab import tasks


@dataclass
class SmallMDP:
    settings: TabularSettings
    outcomes: np.ndarray  # [states, actions, ways, 4], with the columns of `maze_env.mdp`
    draw_randoms: DrawRandoms
    allowed: np.ndarray | None = None  # [states, actions]

    def start(self, seed: int) -> "agents.TabularDriver":
        """A `TabularDriver` whose agent has learned nothing yet."""
        self._driver.agent.restart(seed)
        self._driver.restart(seed)
        return self._driver

    @cached_property
    def _driver(self) -> "agents.TabularDriver":
        spaces = map(Discrete, self.outcomes.shape[:2])
        simulator = tasks.table_simulator.of_mdp(self.outcomes, self.draw_randoms, MOST_STEPS)
        if self.allowed is not None:
            simulator = simulator._replace(allowed=self.allowed.astype(np.float32))
        return agents.TabularDriver(
            agents.TabularAgent(*spaces, **asdict(self.settings)), simulator
        )
