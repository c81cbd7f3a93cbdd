"""Pendulum as a task. Its methods import Numba and SciPy themselves, so that --help is quick."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agents.errors import SettingError
from agents.tabular_settings import TABULAR_VARIANTS
from dqn_lab.pendulum.options import EPISODE_STEPS, PendulumOptions
from dqn_lab.task import Files, Task, Values

if TYPE_CHECKING:
    import gymnasium
    from pandas import DataFrame


class PendulumTask(Task):
    name = "pendulum"
    options_type = PendulumOptions
    default_agent = "double-q"
    default_preset = "classic"
    eval_episodes = (200, 200)
    score_names = ("greedy_return", "learned_value", "earned_value", "value_bias")
    rules: ClassVar[Values] = {"steps": lambda values: values["episodes"] * EPISODE_STEPS}
    title, preset_group = "Pendulum", "pendulum"
    options: PendulumOptions

    def __init__(self, chosen: Values, files: Files) -> None:
        if chosen.get("agent", self.default_agent) not in TABULAR_VARIANTS:
            raise SettingError(
                "agent", "must be q-learning or double-q; for a network, use run_gym.py Pendulum-v1"
            )
        self.files = {}

    def defaults(self, chosen: Values, tabular: bool) -> Values:
        return {"gamma": 0.98}

    def make_env(self) -> gymnasium.Env[Any, Any]:
        from dqn_lab.pendulum.env import binned_pendulum

        return binned_pendulum(self.options.bins)

    def simulator(self, tabular: bool) -> Any:
        from dqn_lab.pendulum.dynamics import pendulum_world

        return pendulum_world(self.options.bins)

    def evaluate(self, agent: Any, episodes: int) -> dict[str, float]:
        from dqn_lab.pendulum.scoring import estimate_and_truth

        learned, earned, returns = (
            part.mean() for part in estimate_and_truth(agent, self.options.bins, episodes)
        )
        return {
            "greedy_return": returns,
            "learned_value": learned,
            "earned_value": earned,
            "value_bias": learned - earned,
        }

    def summarize(self, agent: Any, episodes: int) -> Values:
        from dqn_lab.pendulum.scoring import ceiling_return, gymnasium_return

        if not episodes:
            return {"greedy_return": None}
        return self.evaluate(agent, episodes) | {
            "greedy_return": gymnasium_return(
                agent.table().argmax(axis=1), self.options.bins, episodes
            ),
            "ceiling_return": ceiling_return(self.options.torques, episodes),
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

    def draw(self, agent: Any, title: str, logs: dict[str, DataFrame], folder: Path) -> None:
        from dqn_lab.pendulum.report import draw_run

        draw_run(agent, self.options.bins, title, logs, folder)
