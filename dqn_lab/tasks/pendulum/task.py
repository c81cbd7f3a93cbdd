"""Pendulum as a task."""

from typing import Any, ClassVar

from agents.interfaces import Agent, TableSimulator
from agents.plumbing.errors import SettingError
from agents.plumbing.replayable import Env
from agents.tabular_settings import TABULAR_VARIANTS, TabularSettings
from dqn_lab.lazy import pendulum_dynamics, pendulum_env, pendulum_scoring
from dqn_lab.tasks.pendulum.options import EPISODE_STEPS, PendulumOptions
from dqn_lab.tasks.task import Files, Task, Values

ALONG_THE_WAY = 2_000_000  # the first seed of those episodes; the final ones count from 0


class PendulumTask(Task):
    name = "pendulum"
    options_type = PendulumOptions
    settings_types = (TabularSettings,)
    own_jobs: ClassVar[dict[str, str]] = {"compare": "train both learners and draw them together"}
    default_agent = "double-q"
    default_preset = "classic"
    eval_episodes = (200, 200)
    score_names = ("greedy_return", "learned_value", "earned_value", "value_bias")
    rules: ClassVar[Values] = {"steps": lambda values: values["episodes"] * EPISODE_STEPS}
    can_export = False  # Its table's rows are bins, which no other program has.
    title, preset_group = "Pendulum", "pendulum"
    options: PendulumOptions

    def __init__(self, chosen: Values, files: Files) -> None:
        if chosen.get("agent", self.default_agent) not in TABULAR_VARIANTS:
            raise SettingError(
                "agent", "must be q-learning or double-q; for a network, use run_gym.py Pendulum-v1"
            )
        self.files = {}

    def defaults(self, chosen: Values) -> dict[str, Values]:
        return {"tabular": {"gamma": 0.98}}

    def make_env(self) -> Env:
        return pendulum_env.binned_pendulum(self.options.bins)

    def table_simulator(self) -> TableSimulator:
        return pendulum_dynamics.pendulum_simulator(self.options.bins)

    def evaluate(
        self, agent: Agent, episodes: int, first_seed: int = ALONG_THE_WAY
    ) -> dict[str, float]:
        by_start = pendulum_scoring.estimate_and_truth(
            agent, self.options.bins, episodes, first_seed
        )
        learned, earned, returns = (part.mean() for part in by_start)
        return {
            "greedy_return": returns,
            "learned_value": learned,
            "earned_value": earned,
            "value_bias": learned - earned,
        }

    def ceiling(self, episodes: int) -> float:
        return pendulum_scoring.ceiling_return(self.options.torques, episodes, ALONG_THE_WAY)

    def score(self, agent: Agent, episodes: int, state: Any) -> float:
        return float(self.evaluate(agent, episodes, first_seed=0)["greedy_return"])

    def summarize(self, agent: Agent, episodes: int) -> Values:
        if not episodes:
            return {"greedy_return": None}
        return self.evaluate(agent, episodes, first_seed=0) | {
            "greedy_return": pendulum_scoring.gymnasium_return(agent, self.options.bins, episodes),
            "ceiling_return": pendulum_scoring.ceiling_return(self.options.torques, episodes),
        }

    def verdict(self, summary: Values, config: Values) -> str:
        if summary["greedy_return"] is None:
            return "Not evaluated."
        return (
            f"Greedy return: {summary['greedy_return']:.1f} "
            f"(ceiling: {summary['ceiling_return']:.1f})\n"
            f"Value at the starts: {summary['learned_value']:.2f} learned, "
            f"{summary['earned_value']:.2f} earned (bias {summary['value_bias']:+.2f})"
        )
