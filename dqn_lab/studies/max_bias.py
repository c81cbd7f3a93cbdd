"""Maximization bias (Sutton & Barto 2018, Example 6.7).

From A, right ends the episode with 0. Left leads to B, whose ten actions each end it with a
reward from N(−0.1, 1). Left is the worse choice, but some action in B always seems good.
"""

from dataclasses import asdict
from functools import partial

import numpy as np

from agents.tabular_settings import TABULAR_VARIANTS, TabularSettings
from dqn_lab.studies.panel import Panel
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import Arm, Measures, Study
from dqn_lab.studies.table_learner import SmallMDP

A, B, END = range(3)
LEFT, RIGHT = range(2)
ACTIONS_IN_B = 10
EPISODES = 300
EPSILON = 0.1
OPTIMAL = EPSILON / 2  # left only when exploring
PUBLISHED = {  # read off plots of the example
    "q-learning": "over 90% near episode 20, and about 13% at the end",
    "double-q": "near 7% at the end",
}


def make_learner(settings: TabularSettings) -> SmallMDP:
    outcomes = np.zeros((3, ACTIONS_IN_B, 1, 4))  # next state, reward, its noise, terminated
    outcomes[A, LEFT] = B, 0, 0, False
    outcomes[A, RIGHT] = END, 0, 0, True
    outcomes[B, :] = END, -0.1, 1, True
    allowed = np.ones((3, ACTIONS_IN_B))
    allowed[A, RIGHT + 1 :] = 0
    return SmallMDP(settings, outcomes, allowed)


def count_left_turns(learner: SmallMDP, seed: int) -> Measures:
    """An episode that goes left has two steps, and any other has one."""
    _, _, lengths = learner.start(seed).run(2 * EPISODES)[:EPISODES].T
    return {"left_share": (lengths == 2).astype(np.int8)}


class MaxBias(Study):
    name = "max-bias"
    shows = "Q-learning falls for a noisy bad action (Sutton & Barto's Example 6.7)"
    default_seeds = 10_000
    seeds_in_a_job = 500
    plain_mean = True
    layout = (1, 1)

    def make_arms(self) -> dict[str, Arm]:
        arms = {}
        for method, switches in TABULAR_VARIANTS.items():
            settings = TabularSettings(double=switches["double"], gamma=1, lr=0.1, epsilon=EPSILON)
            arms[method] = Arm(partial(count_left_turns, make_learner(settings)), asdict(settings))
        return arms

    def tabulate(self, results: Results) -> None:
        for method in self.arms:
            results.add_measure(method, "left_share", np.arange(1, EPISODES + 1))

    def conclude(self, results: Results) -> list[str]:
        peaks, lines = {}, []
        for method, published in PUBLISHED.items():
            shares = results.rows("left_share", method)["value"].to_numpy()
            peaks[method] = shares.max()
            lines += [
                f"  {method}: {shares.max():.1%} at its peak in episode {shares.argmax() + 1}, "
                f"and {results.at('left_share', method):.1%} at the end",
                f"    published: {published}",
            ]
        headline = (
            f"Q-learning takes the worse action up to {peaks['q-learning']:.0%} of the time, "
            f"Double Q up to {peaks['double-q']:.0%}"
        )
        return [headline, *lines, f"  optimal: {OPTIMAL:.0%}"]

    def draw(self, results: Results, panels: list[Panel]) -> None:
        (panel,) = panels
        panel.bands("left_share", self.arms)
        panel.level(OPTIMAL, f"optimal: {OPTIMAL:.0%}")
        panel.label("", "episode", "share of runs that go left from A")
        panel.axes.set_ylim(0, 1)
        panel.axes.yaxis.set_major_formatter("{x:.0%}")
