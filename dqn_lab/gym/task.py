"""A Gymnasium environment as a task."""

from __future__ import annotations

import re
from pathlib import Path
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any

from gymnasium.spaces import Discrete

from agents.errors import BadSpace
from agents.spaces import Coding
from dqn_lab.cartpole import CartPoleSimulator
from dqn_lab.errors import UsageError
from dqn_lab.gym import scoring
from dqn_lab.gym.envs import Env, make_env, try_one_step
from dqn_lab.gym.options import GymOptions
from dqn_lab.task import Files, Task, Values, build

if TYPE_CHECKING:
    from pandas import DataFrame

# For an environment that nothing is known of.
NETWORK_DEFAULTS: Values = {
    "steps": 50_000,
    "hidden": (128, 128),
    "batch_size": 64,
    "lr": 0.001,
    "lr_decay": 0.05,
    "clip_norm": 10.0,
    "target_every": 200,
    "explore_share": 0.3,
}
TABLE_DEFAULTS = {
    "steps": 500_000,
    "lr": 0.5,
    "lr_decay": 0.02,
    "epsilon_start": 1.0,
    "epsilon": 0.1,
}
MEMORY_VALUES = 125_000_000  # observation values in a default memory, which then takes 1 GB


class GymTask(Task):
    name = "gym"
    options_type = GymOptions
    default_preset = "tuned"
    options: GymOptions

    def __init__(self, chosen: Values, files: Files) -> None:
        self.options, self.files = build(GymOptions, chosen), {}
        if self.options.env_id is None:
            raise UsageError("name an environment, such as CartPole-v1")
        self.title = self.options.env_id
        with self.make_env() as env:
            self.coding, self.spec = Coding(env.observation_space, env.action_space), env.spec
            self.renders = "rgb_array" in env.metadata.get("render_modes", ())
            try_one_step(env, self.coding)

    @classmethod
    def preset_group(cls, given: Values) -> str:
        return given.get("env_id", "")

    @classmethod
    def check_trusted(cls, saved: Values, given: Values) -> None:
        env_id = str(saved.get("env_id"))
        if ":" in env_id and "env_id" not in given:
            raise UsageError(
                f"the saved run imports {env_id!r}, which runs its code: "
                "if you trust it, name it before the flags"
            )
        if re.search(r"\w:\w", str(saved.get("env_arg"))) and "env_arg" not in given:
            raise UsageError(
                f"the saved run passes {saved['env_arg']}, which may name a module: "
                "if you trust it, give each --env-arg again"
            )

    def complete(self, chosen: Values, tabular: bool) -> Values:
        is_discrete = isinstance(self.coding.observation_space, Discrete)
        if tabular and not is_discrete:
            raise BadSpace(f"a table needs Discrete observations, and {self.title} has others")
        if tabular:
            return TABLE_DEFAULTS | chosen
        values = NETWORK_DEFAULTS | chosen
        return {
            "normalize": not is_discrete,
            "learn_start": min(1000, values["steps"] // 10),
            "memory": min(100_000, MEMORY_VALUES // self.coding.inputs),
        } | values

    def make_env(self, tabular: bool = False) -> Env:
        return make_env(self.options)

    def can_fuse(self, tabular: bool) -> bool:
        return self.options.env_id in ("CartPole-v0", "CartPole-v1") and not self.options.env_arg

    def simulator(self, tabular: bool) -> CartPoleSimulator:
        assert self.spec and self.spec.max_episode_steps
        return CartPoleSimulator(self.spec.max_episode_steps)

    def play(self, agent: Any, count: int) -> list[scoring.Episode]:
        envs = [self.make_env() for _ in range(min(count, scoring.MOST_COPIES))]
        episodes = scoring.play(agent, envs, count)
        for env in envs:
            env.close()
        return episodes

    def evaluate(self, agent: Any, episodes: int) -> dict[str, float]:
        played = self.play(agent, episodes)
        return {
            "greedy_return": fmean(episode.earned for episode in played),
            "greedy_std": pstdev(episode.earned for episode in played),
            "greedy_length": fmean(episode.length for episode in played),
            "cut_episodes": sum(not episode.ended for episode in played),
        }

    def verdict(self, summary: Values) -> str:
        if summary["greedy_return"] is None:
            return "Not evaluated."
        text = (
            f"Greedy return: {summary['greedy_return']:.5g} after {summary['steps']:,} steps "
            f"(standard deviation {summary['greedy_std']:.3g})"
        )
        if summary["cut_episodes"]:
            text += (
                f"\n{summary['cut_episodes']} of the episodes had to be cut after "
                f"{scoring.LONGEST_EPISODE:,} steps; --time-limit sets another limit"
            )
        return text

    def draw(self, agent: Any, title: str, logs: dict[str, DataFrame], folder: Path) -> None:
        from dqn_lab.gym import report  # Matplotlib is slow to import

        with self.make_env() as env:
            report.draw_report(agent, env, title, logs, folder)
        if self.renders:
            report.draw_gif(agent, self.options, folder)
