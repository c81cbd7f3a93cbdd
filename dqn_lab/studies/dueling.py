"""Dueling networks (Wang et al. 2016): policy evaluation in a corridor, padded with no-ops.

Every update teaches a dueling network's V, whichever action was taken. A plain network
has to learn each action apart, from the few times that the policy tries it.
"""

from functools import partial
from itertools import product

import numpy as np

from agents.plumbing.errors import SettingError
from dqn_lab import lazy
from dqn_lab.studies.panel import Panel
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import Arm, Measures, Study, even_measuring_steps
from dqn_lab.tasks.task import Values

ACTIONS = (5, 10, 20)
HEADS: dict[str, Values] = {
    "plain": {"dueling": False},
    "dueling": {"dueling": True},
    "uncentred": {"dueling": True, "centred": False},
}
RIVALS = ("plain", "dueling")
STREAMS = {"centred": "dueling", "uncentred": "uncentred"}  # shown with the fewest actions
CELLS = np.arange(69)  # from the start, without the goal
STEPS_PER_UPDATE = 8
MOST_STEPS = 10_000_000
SET_UP: Values = {
    "hidden": (50, 50),
    "gamma": 0.97,
    "lr": 0.002,
    "batch_size": 32,
    "target_every": 10,
}


def arm_name(head: str, actions: int) -> str:
    return f"{head}, {actions} actions"


def evaluate_policy(actions: int, settings: Values, measured_at: np.ndarray, seed: int) -> Measures:
    corridor = lazy.corridor.Corridor(actions, settings["gamma"], settings["epsilon"])
    agent, exact_q, errors = corridor.make_agent(settings, seed), corridor.exact_q(), []
    for updates in measured_at:
        while agent.updates < updates:
            agent.update()
        q = agent.q_values(corridor.cells)
        errors.append(np.square(q - exact_q).mean())
    if not settings["dueling"]:
        return {"squared_error": errors}
    v = corridor.value_stream(agent)
    return {
        "squared_error": errors,
        "value": v,
        "mean_advantage": q.mean(axis=1) - v,
        "exact_value": exact_q.mean(axis=1),
    }


class Dueling(Study):
    name = "dueling"
    shows = "dueling's lead as the actions grow; V and A with and without centring"
    own_flags = frozenset({"steps", "epsilon"})
    default_seeds = 15
    layout = (2, 3)

    @property
    def steps(self) -> int:
        """They fill the memory before learning begins."""
        return self.flags.get("steps", 12_000)

    @property
    def measured_at(self) -> np.ndarray:
        return even_measuring_steps(-(-self.steps // STEPS_PER_UPDATE))

    def make_arms(self) -> dict[str, Arm]:
        if self.steps > MOST_STEPS:
            raise SettingError("steps", f"must be at most {MOST_STEPS:,} here, as all are kept")
        shared: Values = SET_UP | {"memory": self.steps, "epsilon": self.flags.get("epsilon", 0.1)}
        arms = {}
        for head, actions in [*product(RIVALS, ACTIONS), ("uncentred", ACTIONS[0])]:
            settings = shared | HEADS[head]
            # A study from before format 3 goes on with the linear streams that it began with.
            streams = all("streams" in arm for arm in self.saved_arms.values())
            run = partial(
                evaluate_policy, actions, settings | {"streams": streams}, self.measured_at
            )
            settings |= {"streams": True} if streams else {}
            arms[arm_name(head, actions)] = Arm(run, settings | {"actions": actions})
        return arms

    def tabulate(self, results: Results) -> None:
        for arm in self.arms:
            results.add_measure(arm, "squared_error", self.measured_at)
        for actions in ACTIONS:
            results.add("lead", "dueling", actions, self._leads(results, actions))
        for method, head in STREAMS.items():
            for measure in ("value", "mean_advantage"):
                results.add_measure(arm_name(head, ACTIONS[0]), measure, CELLS, method)
        exact = results.samples(arm_name("dueling", ACTIONS[0]), "exact_value", len(CELLS))
        results.add("value", "exact", CELLS, exact[:1])

    def _leads(self, results: Results, actions: int) -> np.ndarray:
        """For each seed, plain's error over dueling's, as a geometric mean over training."""
        plain, dueling = (results.runs[arm_name(head, actions)] for head in RIVALS)
        ratios = [
            np.divide(plain[seed]["squared_error"], dueling[seed]["squared_error"], dtype=float)
            for seed in plain
            if seed in dueling
        ]
        return np.exp(
            np.log(np.reshape(ratios, (-1, len(self.measured_at)))).mean(axis=1, keepdims=True)
        )

    def conclude(self, results: Results) -> list[str]:
        leads = {actions: results.at("lead", "dueling", actions) for actions in ACTIONS}
        fewest, most = leads[ACTIONS[0]], leads[ACTIONS[-1]]
        trend = most.against(fewest, "the lead grows", "the lead shrinks", "no clear trend")
        lines = [
            f"A plain network's error is {fewest.value:.2f} times dueling's with {ACTIONS[0]} "
            f"actions, and {most.value:.2f} times with {ACTIONS[-1]}: {trend}"
        ]
        for actions, lead in leads.items():
            verdict = lead.against(1, above="dueling wins", below="dueling loses")
            lines.append(f"  {actions:>2} actions: {lead:.2f}: {verdict}")
        lines.append("  published: the lead grows with the actions")
        exact = results.rows("value", "exact")["value"].to_numpy()
        for method, head in STREAMS.items():
            values = results.samples(arm_name(head, ACTIONS[0]), "value", len(CELLS))
            if len(values):
                off = np.abs(values - exact).mean()
                lines.append(f"  {method}: V is {off:.3f} from the exact mean of Q, on average")
        return lines

    def draw(self, results: Results, panels: list[Panel]) -> None:
        *curves, lead, value, advantage = panels
        for panel in curves[1:]:
            panel.axes.sharey(curves[0].axes)
        for panel, actions in zip(curves, ACTIONS, strict=True):
            panel.bands("squared_error", [arm_name(head, actions) for head in RIVALS])
            panel.log_scale("y")
            panel.label(f"{actions} actions", "update", "mean squared error of Q")

        lead.bands("lead", ["dueling"], marker="o")
        lead.level(1, "no lead")
        lead.log_scale("x", ticks=ACTIONS)
        lead.label("Dueling's lead", "number of actions", "plain's error / dueling's")

        for panel, measure in ((value, "value"), (advantage, "mean_advantage")):
            arms = {method: arm_name(head, ACTIONS[0]) for method, head in STREAMS.items()}
            panel.each_seed(measure, arms, CELLS)
        exact = results.rows("value", "exact")["value"]
        value.axes.plot(CELLS, exact, ":", color="black", label="exact mean of Q")
        value.axes.legend()
        value.label("V, a line for each seed", "cell, from the start to the goal", "V(s)")
        advantage.label(
            "A makes up the rest of Q",
            "cell, from the start to the goal",
            "mean of A(s, a) over the actions",
        )
