"""What a study consists of: arms to run for each seed, and what to make of the results."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dqn_lab.errors import UsageError, flag
from dqn_lab.studies.panel import Panel
from dqn_lab.studies.results import Results
from dqn_lab.tasks.task import Files, Values

Measures = dict[str, Any]  # what one run measured: numbers or arrays, by name
FIGURE_FLAGS = {"pictures", "picture_format", "title", "label"}  # These may change on resuming.
COMMON_FLAGS = {"seed", "seeds"} | FIGURE_FLAGS - {"label"}


class Arm(NamedTuple):
    """One of the things compared."""

    run: Callable[[int], Measures]  # given a seed; it is pickled, with all that it needs
    settings: Values  # for config.json


class Study(ABC):
    name: ClassVar[str]
    shows: ClassVar[str]
    own_flags: ClassVar[frozenset[str]] = frozenset()
    default_seeds: ClassVar[int] = 10
    seeds_in_a_job: ClassVar[int] = 1
    plain_mean: ClassVar[bool] = False  # to compare with an expectation; else interquartile
    gives_verdicts: ClassVar[bool] = False  # whether its headline rests on intervals that part
    layout: ClassVar[tuple[int, int]] = (1, 2)  # the figure's rows and columns

    def __init__(
        self, flags: Values, mazes: Files | None = None, saved_arms: dict[str, Values] | None = None
    ) -> None:
        """A resumed study gets the mazes' texts and the arms' settings that it began with."""
        for name in sorted(flags.keys() - COMMON_FLAGS - self.own_flags):
            raise UsageError(f"{study_flag(name)} does not apply to {self.name}")
        self.flags, self.mazes, self.saved_arms = flags, mazes or {}, saved_arms or {}
        first = flags.get("seed", 0)
        self.seeds = range(first, first + flags.get("seeds", self.default_seeds))

    @cached_property
    def arms(self) -> dict[str, Arm]:
        return self.make_arms()

    @abstractmethod
    def make_arms(self) -> dict[str, Arm]:
        """The arms by name. Whatever is wrong with the flags is refused here."""

    def notices(self) -> list[str]:
        """What the user should hear before the runs begin."""
        return []

    def footnotes(self) -> list[str]:
        """What a reader of the finding must know."""
        return []

    def has_one_simulator(self) -> bool:
        return False

    @abstractmethod
    def tabulate(self, results: Results) -> None:
        """Add the rows of results.csv."""

    @abstractmethod
    def conclude(self, results: Results) -> list[str]:
        """The finding, computed from the table. Its first line heads the figure."""

    @abstractmethod
    def draw(self, results: Results, panels: list[Panel]) -> None:
        """Fill the panels of the report."""


def study_flag(name: str) -> str:
    return "--env" if name == "env_id" else flag(name)


def measuring_steps(steps: int, every: int) -> np.ndarray:
    """When a run is measured: after every so many steps, unless that is 0, and at its end."""
    return np.append(np.arange(every, steps, every) if every else [], steps).astype(int)


def even_measuring_steps(steps: int, count: int = 20) -> np.ndarray:
    return measuring_steps(steps, every=-(-steps // count))
