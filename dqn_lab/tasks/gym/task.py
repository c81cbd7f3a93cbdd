"""A Gymnasium environment as a task."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from statistics import fmean, pstdev
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

from agents.interfaces import Agent
from agents.plumbing.replayable import Env, layers, set_wrapper_states, wrapper_states
from agents.plumbing.spaces import Encoder
from dqn_lab.cartpole import CartPoleSimulator
from dqn_lab.errors import UsageError
from dqn_lab.tasks.gym import scoring, snapshot
from dqn_lab.tasks.gym.copies import Copies, freeze, spare_envs, try_copies
from dqn_lab.tasks.gym.envs import check_arguments, make_env, try_one_step
from dqn_lab.tasks.gym.options import GymOptions
from dqn_lab.tasks.gym.seeding import global_states, seeded
from dqn_lab.tasks.task import Files, Task, Values, build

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
            self.encoder, self.spec = Encoder(env.observation_space, env.action_space), env.spec
            self.renders = "rgb_array" in env.metadata.get("render_modes", ())
            self.box_actions = any(not isinstance(e.action_space, Discrete) for e in layers(env))
            self._as_made = [snapshot.digests(snapshot.data_of(layer)) for layer in layers(env)]
            try_one_step(env, self.encoder)
        assert self.spec
        module, colon, _ = self.options.env_id.rpartition(":")
        self.title = module + colon + self.spec.id  # with its version, if that was left out
        entry_point, registered = str(self.spec.entry_point), gymnasium.spec(self.spec.id)
        self.preset_group = self.spec.id if entry_point.startswith("gymnasium.") else ""
        self.time_limit = self.spec.max_episode_steps or 0
        is_changed = self.spec.kwargs or registered.additional_wrappers
        self.can_fuse = entry_point == CARTPOLE and self.time_limit > 0 and not is_changed

    @classmethod
    def code_to_name(cls, saved: Values) -> dict[str, list[str]]:
        code = {"env_id": [saved["env_id"]]} if ":" in str(saved.get("env_id")) else {}
        if re.search(r"\w:\w", str(saved.get("env_arg"))):
            pairs = saved["env_arg"].items()
            texts = ((key, v if isinstance(v, str) else json.dumps(v)) for key, v in pairs)
            code["env_arg"] = [f"--env-arg={key}={text}" for key, text in texts]
        return code

    def defaults(self, chosen: Values) -> dict[str, Values]:
        memory = min(100_000, MEMORY_VALUES // self.encoder.inputs)
        return {"network": NETWORK_DEFAULTS | {"memory": memory}, "tabular": TABLE_DEFAULTS}

    def configure(self, values: Mapping[str, Any]) -> None:
        super().configure(values)
        self.options.env_id = self.title

    def facts(self) -> Values:
        return {"discrete": bool(self.encoder.states), "box_actions": self.box_actions}

    def spaces(self) -> tuple[Any, Any]:
        return self.encoder.observation_space, self.encoder.action_space

    def make_env(self) -> Env:
        _ = self.copies  # their trial comes first, since only one environment may be open
        return make_env(self.options, self.seed)

    @cached_property
    def copies(self) -> Copies:
        with closing(make_env(self.options, self.seed)) as env:
            return try_copies(env, self.encoder)

    def has_one_simulator(self) -> bool:
        return self.copies is Copies.NONE

    @contextmanager
    def spare_env(self) -> Iterator[Env]:
        with spare_envs(self.env, self.copies, 1) as (env,):
            yield env

    def get_state(self) -> list[snapshot.Data]:
        pairs = zip(self._own_layers(), self._as_made, strict=False)
        return [snapshot.to_save(snapshot.data_of(layer), as_made) for layer, as_made in pairs]

    def set_state(self, state: list[snapshot.Data]) -> None:
        for layer, data in zip(self._own_layers(), state, strict=False):
            snapshot.put_back(layer, data)

    def _own_layers(self) -> list[Env]:
        """A core that cannot be copied may hold handles, which mean nothing to another process."""
        *wrappers, core = layers(self.env)
        return wrappers if self.has_one_simulator() else [*wrappers, core]

    def simulator(self) -> CartPoleSimulator:
        return CartPoleSimulator(self.time_limit)

    def evaluate(self, agent: Agent, episodes: int) -> dict[str, float]:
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

    def reopen_to_render(self) -> Env:
        numbers, state = wrapper_states(self.env), self.get_state()
        self.close()
        self.env = make_env(self.options, self.seed, render_mode="rgb_array")
        set_wrapper_states(self.env, numbers)
        self.set_state(state)
        return freeze(self.env)
