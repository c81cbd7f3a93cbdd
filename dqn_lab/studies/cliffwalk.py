"""The Blind Cliffwalk (Schaul et al. 2016): replay when one transition in thousands pays.

In a chain of n states the right action alternates, and the wrong one ends the episode.
The last right action pays 1. The memory holds the steps of all 2ⁿ action sequences.
"""

from functools import partial
from itertools import product

import numpy as np
from gymnasium.spaces import Discrete

import agents
from dqn_lab.errors import RunFailed
from dqn_lab.studies.fixed_memory import Transition, filled_memory
from dqn_lab.studies.panel import Panel
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import Arm, Measures, Study

LENGTHS = (2, 4, 6, 8, 10)
ALPHAS = {"uniform": 0.0, "prioritized": 1.0}  # priority = (|δ| + 0.01)^α
STEP_SIZE = 0.25
SMALL_ERROR = 1e-3
MOST_UPDATES = 1_000_000


def all_transitions(n: int) -> list[Transition]:
    """2ⁿ⁺¹ − 2 of them. In state s the right action is s mod 2."""
    transitions = []
    for actions in product((0, 1), repeat=n):
        for s, a in enumerate(actions):
            is_right, is_last = a == s % 2, s == n - 1
            terminated = is_last or not is_right
            transitions.append((s, a, float(is_right and is_last), (s + 1) % n, terminated))
            if terminated:
                break
    return transitions


def exact_q(n: int, gamma: float) -> np.ndarray:
    q, states = np.zeros((n, 2)), np.arange(n)
    q[states, states % 2] = gamma ** (n - 1 - states)
    return q


def count_updates(n: int, alpha: float, seed: int) -> Measures:
    """Replay one transition at a time into a table, until the table is close to Q*."""
    gamma, rng = 1 - 1 / n, np.random.default_rng(seed)
    agent = agents.TabularAgent(Discrete(n), Discrete(2), seed=seed, gamma=gamma, lr=STEP_SIZE)
    transitions, q_star = all_transitions(n), exact_q(n, gamma)
    memory = filled_memory(transitions, alpha)
    while np.square(agent.tables[0] - q_star).mean() >= SMALL_ERROR:
        if agent.updates == MOST_UPDATES:
            raise RunFailed(f"the error is still large after {MOST_UPDATES:,} updates")
        slots, _ = memory.sample(rng.random(1), beta=0)
        agent.store_transition(*transitions[slots[0]])
        update = agent.learn()
        assert update
        memory.reprioritize(slots, np.array([update.td_error]))
    return {"updates": agent.updates}


class Cliffwalk(Study):
    name = "cliffwalk"
    shows = "prioritized against uniform replay when rewards are rare"
    layout = (1, 1)

    def make_arms(self) -> dict[str, Arm]:
        return {
            f"{method}, {n} states": Arm(partial(count_updates, n, alpha), {"n": n, "alpha": alpha})
            for n in reversed(LENGTHS)
            for method, alpha in ALPHAS.items()
        }

    def tabulate(self, results: Results) -> None:
        for method, n in product(ALPHAS, LENGTHS):
            results.add_measure(f"{method}, {n} states", "updates", n, method)

    def conclude(self, results: Results) -> list[str]:
        lines = []
        for n in LENGTHS:
            uniform, prioritized = (results.at("updates", method, n) for method in ALPHAS)
            verdict = prioritized.against(uniform, above="slower", below="faster")
            lines.append(
                f"  {n:>2} states: uniform {uniform:,.0f}, "
                f"prioritized {prioritized:,.0f}: {verdict}"
            )
        return [
            f"With {n} states, uniform replay needs {uniform.value / prioritized.value:.1f} times "
            "the updates of prioritized",
            *lines,
            "  published: prioritized far below uniform as the chain grows",
        ]

    def draw(self, results: Results, panels: list[Panel]) -> None:
        (panel,) = panels
        panel.bands("updates", ALPHAS, marker="o")
        panel.log_scale("y")
        panel.axes.set_xticks(LENGTHS, [f"{n}\n({len(all_transitions(n)):,})" for n in LENGTHS])
        panel.label(
            "",
            "states in the chain (transitions in memory, one of which pays)",
            f"updates until the error < {SMALL_ERROR}",
        )
