"""From each run's measures to the long table: `metric,method,x,value,low,high`."""

import math
from typing import Any, NamedTuple

import numpy as np

from dqn_lab.errors import UsageError
from dqn_lab.lazy import pd
from dqn_lab.reports import statistics
from dqn_lab.tasks.task import Values

EXACT = "exact"  # the method under which reference values are kept
# With fewer seeds, the intervals of two equal methods part too often by chance.
FEWEST_SEEDS = 4


class Point(NamedTuple):
    """One row's value and its interval. All are NaN where no run has finished."""

    value: float
    low: float
    high: float
    seeds: float = math.inf

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "no finished run"
        if self.seeds == 1:
            return format(self.value, spec)
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def is_above(self, other: Point | float) -> bool:
        """Clearly so: the intervals do not overlap."""
        other = other if isinstance(other, Point) else Point(other, other, other)
        return self.low > other.high and min(self.seeds, other.seeds) >= FEWEST_SEEDS

    def against(
        self,
        other: Point | float,
        above: str = "better",
        below: str = "worse",
        neither: str = "no clear gap",
    ) -> str:
        other = other if isinstance(other, Point) else Point(other, other, other)
        if np.isnan(self.value + other.value):
            return "not compared"
        if min(self.seeds, other.seeds) < FEWEST_SEEDS:
            return "too few seeds to tell"
        return above if self.is_above(other) else below if other.is_above(self) else neither


class Results:
    def __init__(self, runs: dict[str, dict[int, Values]], seeds: int, plain_mean: bool) -> None:
        """`runs` are the finished ones, by arm and seed."""
        self.runs, self.seeds = runs, seeds
        self._average = statistics.mean if plain_mean else statistics.interquartile_mean
        self._parts: dict[tuple[str, str], Any] = {}

    def samples(self, arm: str, measure: str, points: int = 1) -> np.ndarray:
        """[finished seeds, points]."""
        for seed, measures in self.runs[arm].items():
            if measure not in measures or np.size(measures[measure]) != points:
                raise UsageError(
                    f"runs.jsonl: the {measure} of {arm}, seed {seed}, is not whole; "
                    "delete its line to repeat the run"
                )
        values = [np.ravel(measures[measure]) for measures in self.runs[arm].values()]
        return np.array(values, float).reshape(-1, points)

    def are_equal(self, first: str, second: str) -> bool:
        """Whether two arms measured the very same on each seed."""
        ours, theirs = self.runs[first], self.runs[second]
        return ours.keys() == theirs.keys() and all(
            np.array_equal(values, theirs[seed][name])
            for seed, measures in ours.items()
            for name, values in measures.items()
            if name in theirs[seed]
        )

    def add(self, metric: str, method: str, x: Any, samples: np.ndarray) -> None:
        """Rows for the average of `samples` [seeds, len(x)], after those that are there."""
        x = np.atleast_1d(x)
        if not len(samples):
            samples = np.full((1, len(x)), np.nan)
        estimate = self._average(samples)._asdict()
        error = statistics.standard_error(samples)
        self._append(metric, method, x=x, **estimate, error=error, seeds=len(samples))

    def add_chance(
        self, metric: str, method: str, x: Any, ours: np.ndarray, theirs: np.ndarray
    ) -> None:
        """A row for the chance that a run of `method` beats one of another."""
        seeds, estimate = min(len(ours), len(theirs)), statistics.Estimate(*np.full(3, np.nan))
        if seeds:
            estimate = statistics.chance_of_beating(ours, theirs)
        self._append(
            metric,
            method,
            x=[x],
            **{k: float(v) for k, v in estimate._asdict().items()},
            seeds=seeds,
        )

    def add_measure(self, arm: str, measure: str, x: Any, method: str | None = None) -> None:
        """Rows for a measure as the runs took it."""
        self.add(measure, method or arm, x, self.samples(arm, measure, np.size(x)))

    def add_exact(self, metric: str, x: Any, values: Any, method: str = EXACT) -> None:
        same = dict.fromkeys(("value", "low", "high"), values)
        self._append(metric, method, x=np.asarray(x), **same, seeds=math.inf)

    def _append(self, metric: str, method: str, **columns: Any) -> None:
        rows = pd.DataFrame({"metric": metric, "method": method, **columns})
        earlier = self._parts.get((metric, method))
        self._parts[metric, method] = pd.concat([earlier, rows], ignore_index=True)

    @property
    def table(self) -> Any:
        return pd.concat(self._parts.values())[["metric", "method", "x", "value", "low", "high"]]

    def rows(self, metric: str, method: str) -> Any:
        """With the mean's standard `error` and the count of `seeds` as further columns."""
        return self._parts[metric, method]

    def at(self, metric: str, method: str, x: float | None = None) -> Point:
        """The row at `x`, or else the last."""
        rows = self.rows(metric, method)
        row = (rows if x is None else rows[rows["x"] == x]).iloc[-1]
        return Point(*(float(row[column]) for column in Point._fields))

    def errors_off(self, metric: str, method: str, exact: str = EXACT) -> float:
        """The largest distance from the exact values, in standard errors."""
        ours, theirs = self.rows(metric, method), self.rows(metric, exact)
        return float(((ours["value"] - theirs["value"]).abs() / ours["error"]).max())

    def agreement(self, distance: float) -> str:
        """A distance from `errors_off`, in words."""
        if np.isnan(distance) or self.seeds < FEWEST_SEEDS:
            return (
                f"too few seeds to compare with the exact values: try --seeds {FEWEST_SEEDS * 25}"
            )
        return f"at most {distance:.1f} standard errors from the exact values"
