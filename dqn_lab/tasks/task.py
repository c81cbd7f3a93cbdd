"""What a runner needs to know about the thing to be learned."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import fields
from functools import cached_property
from typing import Any, ClassVar

from agents.interfaces import Agent, Simulator, TableSimulator
from agents.plumbing.fields import whole
from agents.plumbing.naming import named_parts
from agents.plumbing.replayable import Env
from agents.settings import Settings
from agents.tabular_settings import TabularSettings

SEED = whole(0, 2**63)

Values = dict[str, Any]  # options and settings by name, as in config.json
Files = dict[str, str]  # texts by file name


def build(options_type: Any, values: Mapping[str, Any]) -> Any:
    """A dataclass of options, from those of `values` that it has fields for."""
    return options_type(**{name: values[name] for name in names_of(options_type) & values.keys()})


def names_of(options_type: Any) -> set[str]:
    return {field.name for field in fields(options_type)}


class Task(ABC):
    """A maze, Pendulum or a Gymnasium environment. Making one imports no TensorFlow."""

    name: ClassVar[str]
    options_type: ClassVar[Any]  # a dataclass of the task's own flags
    score_names: ClassVar[tuple[str, ...]]  # the columns that `evaluate` gives
    settings_types: ClassVar[tuple[type, ...]] = (Settings, TabularSettings)
    own_jobs: ClassVar[dict[str, str]] = {}  # flags of its runner alone, with their meanings
    can_export: ClassVar[bool] = True
    default_agent: ClassVar[str] = "double"
    default_preset: ClassVar[str] = "none"
    eval_episodes: ClassVar[tuple[int, int]] = (10, 100)  # along the way, and at the end
    file_names: ClassVar[tuple[str, ...]] = ()
    rules: ClassVar[Values] = {}  # for the `derived` layer of the settings

    title: str
    preset_group: str  # the task's table in presets.toml
    options: Any
    files: Files  # inputs that a run keeps a copy of
    fused_learners: ClassVar[tuple[str, ...]] = ("network", "tabular")
    drawn_from_seed = False  # whether another seed would get another maze or map

    @abstractmethod
    def __init__(self, chosen: Values, files: Files) -> None:
        """`chosen` holds the flags, which say which maze or environment is meant."""

    @classmethod
    def code_to_name(cls, saved: Values) -> dict[str, list[str]]:
        """The saved options that would run code, each with the arguments that name it again."""
        return {name: [f"--{name}={code}"] for name, code in named_parts(saved).items()}

    @classmethod
    def options_for(cls, spaces: list[Values]) -> Values:
        """Those that follow from a saved agent's spaces."""
        return {}

    @abstractmethod
    def defaults(self, chosen: Values) -> dict[str, Values]:
        """The `task` layer of the settings for each learner, given the preset and the flags."""

    def configure(self, values: Mapping[str, Any]) -> None:
        """Take up the final settings."""
        self.options = build(self.options_type, values)

    def notices(self) -> list[str]:
        """What the user should hear of it before a run begins."""
        return []

    def facts(self) -> Values:
        """What the settings' `Needs` ask about the task."""
        return {"discrete": True}

    def check_learner(self, learner: str, driver: str) -> None:  # noqa: B027
        """Refuse a learner that cannot work here."""

    @abstractmethod
    def make_env(self) -> Env:
        """A new environment."""

    @cached_property
    def env(self) -> Env:
        """The environment that is trained on and scored on. It stays open until `close`."""
        return self.make_env()

    def training_env(self) -> Any:
        """`env`, or a vector environment of its copies."""
        return self.env

    def close(self) -> None:
        if "env" in vars(self):
            vars(self).pop("env").close()

    def spaces(self) -> tuple[Any, Any]:
        """Of the observations and of the actions."""
        return self.env.observation_space, self.env.action_space

    def spare_env(self) -> AbstractContextManager[Env]:
        """One to play in without disturbing training."""
        return self.make_env()

    def has_one_simulator(self) -> bool:
        """Whether all use of the environment may go through one simulator, in turns."""
        return False

    def get_state(self) -> Any:
        """What the environment remembers of earlier episodes."""
        return []

    def set_state(self, state: Any) -> None:  # noqa: B027
        pass

    def state_for_scoring(self) -> Any:
        """As much of `get_state` as a policy's score depends on."""
        return []

    def simulator(self) -> Simulator | None:
        """The same environment with its step in the graph, if there is such a one."""
        return None

    def table_simulator(self) -> TableSimulator:
        raise NotImplementedError

    def ceiling(self, episodes: int) -> float | None:
        """The best return on the episodes of `evaluate`, where that is known."""
        return None

    def note_on_seeds(self, count: int) -> str:
        """For a report of seeds that did not share one environment."""
        return f"These are {count} different environments: each seed's constructor drew its own"

    @abstractmethod
    def evaluate(self, agent: Agent, episodes: int) -> dict[str, float]:
        """A row of evaluations.csv, with `greedy_return` first. Training is not disturbed."""

    @abstractmethod
    def score(self, agent: Agent, episodes: int, state: Any) -> float:
        """The summary's `greedy_return`, given an earlier `state_for_scoring`."""

    def facts_for_export(self) -> Values:
        return {}

    @abstractmethod
    def summarize(self, agent: Agent, episodes: int) -> Values:
        """The task's part of summary.json, from other episodes than `evaluate` plays."""

    @abstractmethod
    def verdict(self, summary: Values, config: Values) -> str:
        """The result, for the terminal."""
