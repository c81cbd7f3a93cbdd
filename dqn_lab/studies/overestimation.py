"""DQN and Double DQN against a maze's exact values, as noise is added to every reward."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

from dqn_lab.studies.planned import MAZE_FLAGS, NETWORK_FLAGS, PlannedStudy
from dqn_lab.studies.study import Arm

if TYPE_CHECKING:
    from dqn_lab.studies.panel import Panel
    from dqn_lab.studies.results import Results

METHODS = ("dqn", "double")
NOISES = (0.0, 0.25, 0.5, 1.0, 2.0)
OWN_MAZE = "classic"
SET_UP = {  # on the study's own maze; another maze has its usual defaults
    "steps": 10_000,
    "observation": "one-hot",
    "random_starts": 1.0,
    "time_limit": 20,
    "hidden": (32,),
    "loss": "mse",
    "lr": 0.01,
    "lr_decay": 1.0,
    "memory": 10_000,
    "batch_size": 32,
    "learn_start": 100,
    "learn_every": 1,
    "target_every": 100,
    "epsilon_start": 1.0,
    "epsilon": 1.0,
}


def arm_name(method: str, noise: float) -> str:
    return f"{method}, noise {noise:g}"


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
        shared = {"maze": OWN_MAZE, "eval_episodes": 0} | set_up | self.given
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
            looks = self.looks(arm)
            curves = results.samples(arm, "value_bias", len(looks))
            late = curves[:, len(looks) // 2 :].mean(axis=1, keepdims=True)
            results.add("value_bias", method, noise, late)
            results.add("value_bias_curve", arm, looks, curves)
        results.add(
            "optimal_value", "exact", 0.0, results.samples(arm, "optimal_value", len(looks))[:, :1]
        )

    def conclude(self, results: Results) -> list[str]:
        if parted := self._noises_where_dqn_is_above(results):
            levels = ", ".join(f"{noise:g}" for noise in parted)
            headline = f"DQN's values lie clearly above Double DQN's at reward noise {levels}"
        else:
            headline = "DQN's values lie clearly above Double DQN's at no reward noise tried"
        exact = results.at("optimal_value", "exact").value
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
            tops = [results.at("value_bias", "dqn", noise).low for noise in parted]
            bottoms = [results.at("value_bias", "double", noise).high for noise in parted]
            by_noise.axes.vlines(parted, bottoms, tops, "black", label="the intervals part")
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
