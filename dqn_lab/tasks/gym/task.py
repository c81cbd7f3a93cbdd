"""A Gymnasium environment as a task."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from copy import copy, deepcopy
from functools import cached_property
from statistics import fmean, pstdev
from typing import Any

import gymnasium
from gymnasium.spaces import Box
from gymnasium.wrappers import FrameStackObservation

import agents
from agents.interfaces import Agent, Simulator
from agents.plumbing.images import usual_hidden
from agents.plumbing.observations import images_in
from agents.plumbing.replayable import Env, layers
from agents.plumbing.spaces import Encoder
from agents.plumbing.storage import bytes_per_transition
from dqn_lab.cartpole import CartPoleSimulator
from dqn_lab.errors import UsageError
from dqn_lab.tasks.gym import games, scoring
from dqn_lab.tasks.gym.copies import Copies, freeze, spare_envs, try_copies
from dqn_lab.tasks.gym.envs import check_arguments, make_env, try_one_step
from dqn_lab.tasks.gym.options import GymOptions
from dqn_lab.tasks.gym.seeding import global_states, seeded
from dqn_lab.tasks.gym.snapshot import Data, Snapshots
from dqn_lab.tasks.gym.vector import EnvCopies
from dqn_lab.tasks.task import Files, Task, Values, build

# For an environment that nothing is known of.
NETWORK_DEFAULTS: Values = {
    "steps": 50_000,
    "hidden": (128, 128),
    "batch_size": 64,
    "lr": 0.001,
    "lr_decay": 0.0,
    "clip_norm": 10.0,
    "target_every": 200,
    "epsilon": 0.05,
    "explore_share": 0.3,
    "learn_start": lambda values: min(1000, values["steps"] // 10),
}
FOR_PICTURES = {"batch_size": 32}
TABLE_DEFAULTS = {
    "steps": 500_000,
    "lr": 0.5,
    "lr_decay": 0.02,
    "epsilon_start": 1.0,
    "epsilon": 0.1,
}
MEMORY_BYTES = 1e9  # that a default memory takes at most
CARTPOLE = "gymnasium.envs.classic_control.cartpole:CartPoleEnv"


class GymTask(Task):
    name = "gym"
    options_type = GymOptions
    default_preset = "tuned"
    score_names = ("greedy_return", "greedy_std", "greedy_length", "cut_episodes")
    fused_learners = ("network",)
    options: GymOptions
    _vector: EnvCopies | None = None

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
            self.box_actions = any(isinstance(e.action_space, Box) for e in layers(env))
            stacks = (e.env for e in layers(env) if isinstance(e, FrameStackObservation))
            self._one_frame = next(stacks, env).observation_space
            self._snapshots = Snapshots(env)
            self._own_simulator = getattr(env.unwrapped, "simulator", None)
            try_one_step(env, self.encoder)
        assert self.spec
        module, colon, _ = self.options.env_id.rpartition(":")
        self.title = module + colon + self.spec.id  # with its version, if that was left out
        entry_point, registered = str(self.spec.entry_point), gymnasium.spec(self.spec.id)
        self.preset_group = self.spec.id if entry_point.startswith("gymnasium.") else ""
        if (family := games.family_of(self.title)) and self.options.preprocess:
            self.preset_group = family.name
        self.time_limit = self.spec.max_episode_steps or 0
        is_stacked = self.options.frame_stack > 1
        self._is_wrapped = bool(
            registered.additional_wrappers or self.options.wrapper or is_stacked
        )
        self._is_cartpole = entry_point == CARTPOLE and self.time_limit > 0 and not self.spec.kwargs

    @classmethod
    def code_to_name(cls, saved: Values) -> dict[str, list[str]]:
        code = {"env_id": [saved["env_id"]]} if ":" in str(saved.get("env_id")) else {}
        if re.search(r"\w:\w", str(saved.get("env_arg"))):
            pairs = saved["env_arg"].items()
            texts = ((key, v if isinstance(v, str) else json.dumps(v)) for key, v in pairs)
            code["env_arg"] = [f"--env-arg={key}={text}" for key, text in texts]
        if saved.get("wrapper"):
            code["wrapper"] = [f"--wrapper={name}" for name in saved["wrapper"]]
        if any(re.match(r"(?!maze=).*\w:\w", text) for text in saved.get("vary", ())):  # in a sweep
            code["vary"] = [f"--vary={text}" for text in saved["vary"]]
        return code | super().code_to_name(saved)

    def defaults(self, chosen: Values) -> dict[str, Values]:
        # A stack of plain vectors is no picture.
        is_flat = self.options.frame_stack > 1 and not images_in(self._one_frame, "auto")
        conv = chosen.get("conv", "none" if is_flat else "auto")
        encoder = Encoder(*self.spaces(), conv=conv)
        memory = min(100_000, int(MEMORY_BYTES / bytes_per_transition(encoder)))
        # Copies that share the global generators could not be brought back in one process.
        apart = {"processes": self.options.envs > 1 and self.copies is Copies.ONE_AT_A_TIME}
        shared = apart | {"frame_stack": self.options.frame_stack}
        network = NETWORK_DEFAULTS | {"memory": memory, "conv": conv}
        network |= usual_hidden(encoder.images, conv) | (FOR_PICTURES if encoder.images else {})
        return {"network": network | shared, "tabular": TABLE_DEFAULTS | shared}

    def configure(self, values: Mapping[str, Any]) -> None:
        super().configure(values)
        self.options.env_id = self.title

    def facts(self) -> Values:
        return {"discrete": bool(self.encoder.states), "box_actions": self.box_actions}

    def check_learner(self, learner: str, driver: str) -> None:
        if self.options.envs > 1 and self.copies is Copies.NONE and not self.options.processes:
            raise UsageError(
                f"--envs needs independent copies, and those of {self.title} may share a "
                "simulator: if each process gets its own, add --processes"
            )
        if driver == "fused" and not self._is_cartpole and (simulator := self.simulator()):
            with closing(make_env(self.options, self.seed)) as env:
                agents.check_simulator(env, simulator)

    def spaces(self) -> tuple[Any, Any]:
        return self.encoder.observation_space, self.encoder.action_space

    def make_env(self) -> Env:
        _ = self.copies  # their trial comes first, since only one environment may be open
        return make_env(self.options, self.seed)

    @cached_property
    def copies(self) -> Copies:
        with closing(make_env(self.options, self.seed)) as env:
            return try_copies(env, self.encoder)

    def training_env(self) -> Env | EnvCopies:
        if self.options.envs > 1 and not self._vector:
            self._vector = EnvCopies(self.options, self.seed, self.encoder, self._can_copy)
        return self._vector or self.env

    def close(self) -> None:
        if self._vector:
            vars(self).pop("_vector").close()
        super().close()

    @property
    def _can_copy(self) -> bool:
        return self.copies is not Copies.NONE

    def has_one_simulator(self) -> bool:
        return not self._can_copy and self.options.envs == 1

    @contextmanager
    def spare_env(self) -> Iterator[Env]:
        with spare_envs(self.env, self.copies, 1) as (env,):
            yield env

    def get_state(self) -> list[Data]:
        """Of several copies, the first one's."""
        if self._vector:
            return list(self._vector.read("data")[0])
        return self._snapshots.take(self.env, self._can_copy)

    def set_state(self, state: list[Data]) -> None:
        self._snapshots.put_back(self.env, state, self._can_copy)

    def state_for_scoring(self) -> list[Data]:
        return deepcopy(self.get_state())

    def simulator(self) -> Simulator | None:
        if self._is_wrapped or self.options.envs > 1:
            return None
        if self._is_cartpole:
            return CartPoleSimulator(self.time_limit)
        if not isinstance(simulator := self._own_simulator, Simulator) or self.box_actions:
            return None
        simulator = copy(simulator)
        simulator.time_limit = min(simulator.time_limit, self.time_limit or simulator.time_limit)
        return simulator

    def facts_for_export(self) -> Values:
        facts: Values = {"environment": self.title, "wrappers": self.options.wrapper or ()}
        facts |= {"frame_stack": self.options.frame_stack}
        bins = range(self.options.action_bins * self.box_actions)
        return facts | ({"box_actions": [self.env.action(n) for n in bins]} if bins else {})  # type: ignore[attr-defined]

    def summarize(self, agent: Agent, episodes: int) -> Values:
        return (
            self.evaluate(agent, episodes, scoring.FINAL) if episodes else {"greedy_return": None}
        )

    def score(self, agent: Agent, episodes: int, state: list[Data]) -> float:
        now = self.state_for_scoring()
        self.set_state(deepcopy(state))
        try:
            return self._play(agent, episodes, scoring.FINAL)["greedy_return"]
        finally:
            self.set_state(now)

    def evaluate(
        self, agent: Agent, episodes: int, first_seed: int = scoring.ALONG_THE_WAY
    ) -> dict[str, float]:
        if self._vector:
            self.set_state(self.state_for_scoring())
        return self._play(agent, episodes, first_seed)

    def _play(self, agent: Agent, episodes: int, first_seed: int) -> dict[str, float]:
        with spare_envs(self.env, self.copies, episodes) as envs:
            played = scoring.play(agent, envs, episodes, first_seed)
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
        if summary.get("best_step", summary["steps"]) != summary["steps"]:
            text += (
                f"\nThe agent in best/, from step {summary['best_step']:,}: "
                f"{summary['best_greedy_return']:.5g} on the same episodes"
            )
        return text

    def reopen_to_render(self) -> Env:
        state = self.state_for_scoring()
        self.close()
        self.env = make_env(self.options, self.seed, render_mode="rgb_array")
        self.set_state(state)
        return freeze(self.env)
