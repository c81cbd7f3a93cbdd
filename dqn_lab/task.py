"""What a runner needs to know about the thing to be learned."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import gymnasium
    from pandas import DataFrame

Values = dict[str, Any]  # options and settings by name, as in config.json
Files = dict[str, str]  # texts by file name


def build(options_type: Any, values: Values) -> Any:
    """A dataclass of options, from those of `values` that it has fields for."""
    return options_type(**{name: values[name] for name in names_of(options_type) & values.keys()})


def names_of(options_type: Any) -> set[str]:
    return {field.name for field in fields(options_type)}


class Task(ABC):
    """A maze, Pendulum or a Gymnasium environment. Making one imports no TensorFlow."""

    name: ClassVar[str]
    options_type: ClassVar[Any]  # a dataclass of the task's own flags
    default_agent: ClassVar[str] = "double"
    default_preset: ClassVar[str] = "none"
    eval_episodes: ClassVar[tuple[int, int]] = (10, 100)  # along the way, and at the end
    file_names: ClassVar[tuple[str, ...]] = ()

    title: str
    options: Any
    files: Files  # inputs that a run keeps a copy of

    @abstractmethod
    def __init__(self, chosen: Values, files: Files) -> None:
        """`chosen` is what the agent's name, the preset and the flags have settled."""

    @classmethod
    def preset_group(cls, given: Values) -> str:
        """The task's table in presets.toml."""
        return cls.name

    @classmethod  # noqa: B027
    def check_trusted(cls, saved: Values, given: Values) -> None:
        """Refuse a saved run that would run code which the user has not named."""

    @abstractmethod
    def complete(self, chosen: Values, tabular: bool) -> Values:
        """`chosen`, with the task's defaults for what it leaves open."""

    @abstractmethod
    def make_env(self, tabular: bool) -> gymnasium.Env[Any, Any]:
        """The environment to train on."""

    def can_fuse(self, tabular: bool) -> bool:
        return True

    @abstractmethod
    def simulator(self, tabular: bool) -> Any:
        """The same environment for the fused driver: a `World` for tables, else a `Simulator`."""

    @abstractmethod
    def evaluate(self, agent: Any, episodes: int) -> dict[str, float]:
        """A row of evaluations.csv, with `greedy_return` first. It changes nothing."""

    def summarize(self, agent: Any, episodes: int) -> Values:
        """The task's part of summary.json."""
        return dict(self.evaluate(agent, episodes)) if episodes else {"greedy_return": None}

    @abstractmethod
    def verdict(self, summary: Values) -> str:
        """The result, for the terminal."""

    @abstractmethod
    def draw(self, agent: Any, title: str, logs: dict[str, DataFrame], folder: Path) -> None:
        """Write report.png and policy.gif."""
