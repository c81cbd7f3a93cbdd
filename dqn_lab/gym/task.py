"""A Gymnasium environment as a task."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.spaces import Discrete

from agents.errors import BadSpace
from agents.replayable import Env, layers, set_wrapper_states, wrapper_states
from agents.spaces import Coding
from dqn_lab.cartpole import CartPoleSimulator
from dqn_lab.errors import UsageError
from dqn_lab.gym import scoring
from dqn_lab.gym.copies import Copies, freeze, spare_envs, try_copies
from dqn_lab.gym.envs import check_arguments, make_env, try_one_step
from dqn_lab.gym.options import GymOptions
from dqn_lab.gym.seeding import global_states, seeded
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
    "learn_start": lambda values: min(1000, values["steps"] // 10),
}
TABLE_DEFAULTS = {
    "steps": 500_000,
    "lr": 0.5,
    "lr_decay": 0.02,
    "epsilon_start": 1.0,
    "epsilon": 0.1,
}
MEMORY_VALUES = 125_000_000  # observation values in a default memory, which then takes 1 GB
CARTPOLE = "gymnasium.envs.classic_control.cartpole:CartPoleEnv"


class GymTask(Task):
    name = "gym"
    options_type = GymOptions
    default_preset = "tuned"
    score_names = ("greedy_return", "greedy_std", "greedy_length", "cut_episodes")
    options: GymOptions

    def __init__(self, chosen: Values, files: Files) -> None:
        self.options, self.files, self.seed = build(GymOptions, chosen), {}, chosen.get("seed", 0)
        if self.options.env_id is None:
            raise UsageError("name an environment, such as CartPole-v1")
        with seeded(self.seed):
            undrawn = global_states()
        with make_env(self.options, self.seed) as env:
            self.drawn_from_seed = global_states() != undrawn
            check_arguments(env, self.options.env_arg or {})
            self.coding, self.spec = Coding(env.observation_space, env.action_space), env.spec
            self.renders = "rgb_array" in env.metadata.get("render_modes", ())
            self.box_actions = any(not isinstance(e.action_space, Discrete) for e in layers(env))
            try_one_step(env, self.coding)
        assert self.spec
        module, colon, _ = self.options.env_id.rpartition(":")
        self.title = module + colon + self.spec.id  # with its version, if that was left out
        self.preset_group = self.spec.id if self._is_gymnasiums else ""

    @property
    def _is_gymnasiums(self) -> bool:
        return str(self.spec and self.spec.entry_point).startswith("gymnasium.")

    @classmethod
    def code_to_name(cls, saved: Values) -> dict[str, list[str]]:
        code = {"env_id": [saved["env_id"]]} if ":" in str(saved.get("env_id")) else {}
        if re.search(r"\w:\w", str(saved.get("env_arg"))):
            pairs = saved["env_arg"].items()
            texts = ((key, v if isinstance(v, str) else json.dumps(v)) for key, v in pairs)
            code["env_arg"] = [f"--env-arg={key}={text}" for key, text in texts]
        return code

    def defaults(self, chosen: Values, tabular: bool) -> Values:
        memory = min(100_000, MEMORY_VALUES // self.coding.inputs)
        return TABLE_DEFAULTS if tabular else NETWORK_DEFAULTS | {"memory": memory}

    def configure(self, values: Mapping[str, Any]) -> None:
        super().configure(values)
        self.options.env_id = self.title

    def facts(self) -> Values:
        return {"discrete": bool(self.coding.states), "box_actions": self.box_actions}

    def check_learner(self, tabular: bool) -> None:
        if tabular and not self.coding.states:
            raise BadSpace(f"a table needs Discrete observations, and {self.title} has others")

    def spaces(self) -> tuple[Any, Any]:
        return self.coding.observation_space, self.coding.action_space

    def make_env(self) -> Env:
        _ = self.copies  # their trial comes first, since only one environment may be open
        return make_env(self.options, self.seed)

    @cached_property
    def copies(self) -> Copies:
        with closing(make_env(self.options, self.seed)) as env:
            return try_copies(env, self.coding)

    def has_one_simulator(self) -> bool:
        return self.copies is Copies.NONE

    @contextmanager
    def spare_env(self) -> Iterator[Env]:
        with spare_envs(self.env, self.copies, 1) as (env,):
            yield env

    def can_fuse(self, tabular: bool) -> bool:
        assert self.spec
        is_plain = not (self.spec.kwargs or gymnasium.spec(self.spec.id).additional_wrappers)
        return self.spec.entry_point == CARTPOLE and is_plain and bool(self.spec.max_episode_steps)

    def simulator(self, tabular: bool) -> CartPoleSimulator:
        assert self.spec and self.spec.max_episode_steps
        return CartPoleSimulator(self.spec.max_episode_steps)

    def evaluate(self, agent: Any, episodes: int) -> dict[str, float]:
        with spare_envs(self.env, self.copies, episodes) as envs:
            played = scoring.play(agent, envs, episodes)
        return {
            "greedy_return": fmean(episode.earned for episode in played),
            "greedy_std": pstdev(episode.earned for episode in played),
            "greedy_length": fmean(episode.length for episode in played),
            "cut_episodes": sum(not episode.ended for episode in played),
        }

    def verdict(self, summary: Values, config: Values) -> str:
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

        with self.spare_env() as env:
            report.draw_report(agent, env, title, logs, folder)
        if self.renders:
            report.draw_gif(agent, self._reopen_to_render, folder)

    def _reopen_to_render(self) -> Env:
        numbers = wrapper_states(self.env)
        self.close()
        env = make_env(self.options, self.seed, render_mode="rgb_array")
        set_wrapper_states(env, numbers)
        return freeze(env)
