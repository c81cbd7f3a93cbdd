"""DQN and Double DQN against a maze's exact values, as noise is added to every reward."""

from itertools import product

import numpy as np

from dqn_lab.studies.panel import Panel
from dqn_lab.studies.planned import MAZE_FLAGS, NETWORK_FLAGS, SMALL_NETWORK, PlannedStudy
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import Arm
from dqn_lab.tasks.task import Values

METHODS = ("dqn", "double")
NOISES = (0.0, 0.25, 0.5, 1.0, 2.0)
LARGE_BIAS = 0.05  # as a share of the exact value
OWN_MAZE = "classic"
SET_UP = SMALL_NETWORK | {  # on the study's own maze; another maze has its usual defaults
    "steps": 10_000,
    "random_starts": 1.0,
    "time_limit": 20,
    "lr": 0.01,
    "memory": 10_000,
    "target_every": 100,
    "epsilon_start": 1.0,
    "epsilon": 1.0,
}


def arm_name(method: str, noise: float) -> str:
    return f"{method}, noise {noise:g}"


def in_words(noises: list[float]) -> str:
    return "noise " + ", ".join(f"{noise:g}" for noise in noises) if noises else "no noise level"


class Overestimation(PlannedStudy):
    name = "overestimation"
    shows = "DQN and Double DQN against the exact values, as a maze's reward noise grows"
    own_flags = (MAZE_FLAGS | NETWORK_FLAGS | {"driver", "steps", "eval_every"}) - {
        "double",
        "reward_noise",
    }
    default_seeds = 20
    measures = ("value_bias", "optimal_value")

    def make_arms(self) -> dict[str, Arm]:
        set_up = SET_UP if self.given.get("maze", OWN_MAZE) == OWN_MAZE else {}
        shared: Values = {"maze": OWN_MAZE, "eval_episodes": 0} | set_up | self.given
        if set_up and "eval_every" not in shared:
            shared["eval_every"] = max(shared["steps"] // 20, 1)
        return self.plan_arms(
            {
                arm_name(method, noise): shared | {"agent": method, "reward_noise": noise}
                for method, noise in product(METHODS, NOISES)
            }
        )

    def tabulate(self, results: Results) -> None:
        """A run's bias is its mean over the second half of the evaluations."""
        for method, noise in product(METHODS, NOISES):
            arm = arm_name(method, noise)
            measured_at = self.measured_at(arm)
            curves = results.samples(arm, "value_bias", len(measured_at))
            late = curves[:, len(measured_at) // 2 :].mean(axis=1, keepdims=True)
            results.add("value_bias", method, noise, late)
            results.add("value_bias_curve", arm, measured_at, curves)
        results.add(
            "optimal_value",
            "exact",
            0.0,
            results.samples(arm, "optimal_value", len(measured_at))[:, :1],
        )

    def conclude(self, results: Results) -> list[str]:
        exact = results.at("optimal_value", "exact").value
        margin = LARGE_BIAS * abs(exact)

        def too_high(method: str) -> str:
            biases = {noise: results.at("value_bias", method, noise) for noise in NOISES}
            return in_words([noise for noise in NOISES if biases[noise].is_above(margin)])

        headline = (
            f"DQN is over {LARGE_BIAS:.0%} too high at {too_high('dqn')}, and Double DQN at "
            f"{too_high('double')}. "
            f"DQN lies above Double DQN at {in_words(self._noises_where_dqn_is_above(results))}"
        )
        lines = [f"  learned - exact value at the start of {self.task_title} (exact: {exact:.4g})"]
        for noise in NOISES:
            dqn, double = (results.at("value_bias", method, noise) for method in METHODS)
            verdict = double.against(dqn, above="double is higher", below="double is lower")
            lines.append(f"  noise {noise:<5g}dqn {dqn:+.3f}, double {double:+.3f}: {verdict}")
        return [headline, *lines]

    def draw(self, results: Results, panels: list[Panel]) -> None:
        by_noise, over_time = panels
        by_noise.bands("value_bias", METHODS, marker="o")
        if parted := self._noises_where_dqn_is_above(results):
            tops = np.array([results.at("value_bias", "dqn", noise).high for noise in parted])
            stars = tops + 0.06 * np.ptp(by_noise.axes.get_ylim())
            by_noise.axes.plot(parted, stars, "k*", markersize=12, label="the intervals part")
        over_time.bands("value_bias_curve", [arm_name(method, NOISES[-1]) for method in METHODS])
        bias = "learned − exact value at the start"
        by_noise.label(
            "In the second half of training", "standard deviation of the reward noise", bias
        )
        over_time.label("During training, at the most noise", "step", bias)
        for panel in panels:
            panel.level(0, f"exact Q* on {self.task_title}")

    def _noises_where_dqn_is_above(self, results: Results) -> list[float]:
        return [
            noise
            for noise in NOISES
            if results.at("value_bias", "dqn", noise).is_above(
                results.at("value_bias", "double", noise)
            )
        ]
