"""The tabular agent and its driver on a small MDP, made once for a job's seeds."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from agents.fields import MOST_STEPS
from agents.luck import DrawLuck
from agents.tabular_settings import TabularSettings


@dataclass
class TableLearner:
    settings: TabularSettings
    outcomes: np.ndarray  # [states, actions, ways, 4], with the columns of `maze_env.mdp`
    draw_luck: DrawLuck
    allowed: np.ndarray | None = None  # [states, actions]

    def start(self, seed: int) -> Any:
        """A `TabularDriver` whose agent has learned nothing yet."""
        self._driver.agent.restart(seed)
        self._driver.restart(seed)
        return self._driver

    @cached_property
    def _driver(self) -> Any:
        from agents.tabular import TabularAgent  # Numba is slow to import
        from agents.tabular_driver import TabularDriver
        from dqn_lab.table_world import table_world

        states, actions = self.outcomes.shape[:2]
        agent = TabularAgent(Discrete(states), Discrete(actions), **asdict(self.settings))
        world = table_world(self.outcomes, self.draw_luck, MOST_STEPS, self.allowed)
        return TabularDriver(agent, world)
