"""The noisy 3×3 grid (van Hasselt 2010).

A step pays −12 or +10 evenly. In the far corner, any action pays +5 and ends the episode.
"""

from dataclasses import asdict
from functools import partial

import numpy as np

from agents.tabular_settings import TABULAR_VARIANTS, TabularSettings
from dqn_lab.studies.panel import Panel
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import Arm, Measures, Study, even_measuring_steps
from dqn_lab.studies.table_learner import SmallMDP
from maze_env.mdp import NEXT, REWARD
from maze_env.readers import parse_maze

GRID = "S..\n...\n..G\n"
START_STATE, MOVES_TO_GOAL = 0, 4
STEP_REWARDS, GOAL_REWARD = (-12, 10), 5
GAMMA = 0.95

BEST_REWARDS = np.array([np.mean(STEP_REWARDS)] * MOVES_TO_GOAL + [GOAL_REWARD])  # expected
EXACT = {
    "start_value": float(BEST_REWARDS @ GAMMA ** np.arange(len(BEST_REWARDS))),
    "reward_per_step": float(BEST_REWARDS.mean()),
}


def make_outcomes() -> np.ndarray:
    """[states, actions, the two rewards, 4]."""
    maze = parse_maze(GRID)
    outcomes = np.zeros((*maze.moves.shape, len(STEP_REWARDS), 4))
    outcomes[..., NEXT], outcomes[..., REWARD] = maze.moves[:, :, None], STEP_REWARDS
    outcomes[maze.terminal] = START_STATE, GOAL_REWARD, 0, True
    return outcomes


def learn_grid(learner: SmallMDP, measured_at: np.ndarray, seed: int) -> Measures:
    """The start's max Q at each measurement, and the reward per step since the one before."""
    driver, chunks = learner.start(seed), np.diff(measured_at, prepend=0)
    values, totals, in_ended_episodes = [], [], 0.0
    for steps in chunks.tolist():
        in_ended_episodes += driver.run(steps)[:, 1].sum()
        totals.append(in_ended_episodes + driver.get_state()["log"]["earned"])
        values.append(driver.agent.table()[START_STATE].max())
    return {"start_value": values, "reward_per_step": np.diff(totals, prepend=0) / chunks}


class NoisyGrid(Study):
    name = "noisy-grid"
    shows = "Q-learning against Double Q on van Hasselt's grid of noisy rewards"
    own_flags = frozenset({"steps"})
    default_seeds = 1000
    seeds_in_a_job = 50
    plain_mean = True

    @property
    def measured_at(self) -> np.ndarray:
        return even_measuring_steps(self.flags.get("steps", 10_000))

    def make_arms(self) -> dict[str, Arm]:
        arms = {}
        for method, switches in TABULAR_VARIANTS.items():
            settings = TabularSettings(  # α = 1/n(s, a)^0.8 and ε = 1/√n(s)
                double=switches["double"],
                gamma=GAMMA,
                lr=1,
                lr_power=0.8,
                epsilon=0,
                epsilon_rule="visits",
            )
            learner = SmallMDP(settings, make_outcomes())
            arms[method] = Arm(partial(learn_grid, learner, self.measured_at), asdict(settings))
        return arms

    def tabulate(self, results: Results) -> None:
        for metric in EXACT:
            for method in self.arms:
                results.add_measure(method, metric, self.measured_at)

    def conclude(self, results: Results) -> list[str]:
        single, double = (results.at("start_value", method).value for method in self.arms)
        lines = [
            f"The start's value is {EXACT['start_value']:.2f}: Q-learning puts it at {single:.2f}, "
            f"Double Q at {double:.2f}"
        ]
        for metric, exact in EXACT.items():
            lines.append(f"  {metric.replace('_', ' ')} at the end (optimal: {exact:.4g})")
            lines += [f"    {method}: {results.at(metric, method):.3f}" for method in self.arms]
        single_reward, double_reward = (results.at("reward_per_step", arm) for arm in self.arms)
        verdict = double_reward.against(single_reward)
        return [*lines, f"  Double Q's reward against Q-learning's: {verdict}"]

    def draw(self, results: Results, panels: list[Panel]) -> None:
        for panel, (metric, exact) in zip(panels, EXACT.items(), strict=True):
            panel.bands(metric, self.arms)
            panel.level(exact, f"optimal: {exact:.4g}")
        panels[0].label("What they believe", "step", "max Q at the start")
        panels[1].label("What they earn", "step", "reward per step")
