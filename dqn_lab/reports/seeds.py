"""The table, the figure and the summary of several seeds together."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dqn_lab.reports import plots
from dqn_lab.reports.statistics import interquartile_mean
from dqn_lab.tasks.task import Task, Values

Key = tuple[str, int]  # agent and seed
METRICS = {
    "training_return": "return while training",
    "greedy_return": "greedy return",
    "value_bias": "learned value minus true value",
}
HEADINGS = {
    "training_return": "Return while training",
    "greedy_return": "Return of the greedy policy",
    "value_bias": "Estimation bias",
}
AVERAGE = "interquartile mean, with its 95% interval"
POINTS = 50  # on the curve of training returns


class JointReport:
    def __init__(
        self,
        task: Task,
        title: str | None,
        summaries: dict[Key, Values],
        logs: dict[Key, dict[str, pd.DataFrame]],
        environments: int,
    ) -> None:
        """There is no `title` where agents are compared."""
        self.task, self.title = task, title
        steps = max(summary["steps"] for summary in summaries.values())
        curves = (_curves(logs[key], steps).assign(method=key[0], seed=key[1]) for key in logs)
        self.table = long_table(pd.concat(curves))
        self.scores = {
            agent: _final_scores([summaries[key] for key in summaries if key[0] == agent])
            for agent in dict.fromkeys(agent for agent, _ in summaries)
        }
        self._first = next(iter(self.scores.values()))
        self.summary = (self._first if title else self.scores) | {"environments": environments}
        self._notes = [task.note_on_seeds(environments)] * (environments > 1)
        if stopped := sum("reached_stop_at" in summary for summary in summaries.values()):
            self._notes.append(
                f"{stopped} of the runs reached --stop-at, and keep their last values"
            )

    def lines(self) -> Iterator[str]:
        for agent, scores in self.scores.items():
            title = self.title or f"{agent} on {self.task.title}"
            yield f"{title}, {scores['seeds']} seeds ({AVERAGE})"
            for name in filter(scores.__contains__, METRICS):
                interval = " ({:.4g} to {:.4g})".format(*scores[f"{name}_interval"])
                yield f"  {METRICS[name]}: {scores[name]:.4g}" + interval * (scores["seeds"] > 1)
            if "solved_seeds" in scores:
                nearly = scores["nearly_solved_seeds"] - scores["solved_seeds"]
                more = f", and {nearly} more nearly" * bool(nearly)
                yield f"  solved: {scores['solved_seeds']} of {scores['seeds']}{more}"
            if "solved_step" in scores:
                interval = " ({:,.0f} to {:,.0f})".format(*scores["solved_step_interval"])
                step = f"{scores['solved_step']:,.0f}" + interval * (scores["solved_seeds"] > 1)
                yield f"  steps until solved: {step}"
            if never := scores.get("seeds_without_goal"):
                yield f"  training never reached the goal: {never} of {scores['seeds']}"
            if "ceiling_return" in scores:
                yield f"  ceiling: {scores['ceiling_return']:.4g}"
        yield from self._notes

    def draw(self, failures: int, eval_episodes: int, report: Path) -> None:
        title = f"{self.title or self.task.title}, {self._first['seeds']} seeds"
        title += f" ({failures} more runs failed)" * bool(failures)
        metrics = [name for name in METRICS if name in set(self.table["metric"])]
        ceiling = self.task.ceiling(eval_episodes) if eval_episodes else None
        references = {"greedy_return": (ceiling, "ceiling"), "value_bias": (0, "no bias")}
        figure, axes = plots.panels("\n".join([title, AVERAGE, *self._notes]), 1, len(metrics))
        for panel, name in zip(axes, metrics, strict=True):
            level, label = references.get(name, (None, ""))
            if level is not None:
                panel.axhline(level, color="0.3", linestyle=":", label=label)
            plots.bands(panel, self.table[self.table["metric"] == name])
            panel.set(title=HEADINGS[name], xlabel="step", ylabel=METRICS[name])
        plots.save(figure, report)


def long_table(curves: pd.DataFrame) -> pd.DataFrame:
    """From `metric,method,seed,x,value` to `metric,method,x,value,low,high`.

    A seed that lacks a point keeps its last value there.
    """
    parts = [pd.DataFrame(columns=["metric", "method", "x", "value", "low", "high"])]
    for (metric, method), rows in curves.groupby(["metric", "method"], sort=False):
        by_seed = rows.dropna().pivot(index="seed", columns="x", values="value")
        by_seed = by_seed.ffill(axis=1).dropna(axis=1)
        if by_seed.size:
            estimate = interquartile_mean(by_seed.to_numpy(float))._asdict()
            parts.append(
                pd.DataFrame({"metric": metric, "method": method, "x": by_seed.columns, **estimate})
            )
    return pd.concat(parts[1:] or parts)


def _curves(logs: dict[str, pd.DataFrame], steps: int) -> pd.DataFrame:
    columns = {}
    if "episodes" in logs:
        span = -(-steps // POINTS)
        ends = (-(-logs["episodes"]["step"] // span) * span).clip(upper=steps)
        columns["training_return"] = logs["episodes"]["return"].groupby(ends).mean()
    if "evaluations" in logs:
        scores = logs["evaluations"].set_index("step")
        columns |= {name: scores[name] for name in METRICS if name in scores}
    return pd.DataFrame(columns).rename_axis("x").reset_index().melt("x", var_name="metric")


def _final_scores(finals: list[Values]) -> Values:
    scores: Values = {"seeds": len(finals)} | {
        name: sum(final[name] for final in finals) for name in ("steps", "updates")
    }
    for name in METRICS:
        if finals[0].get(name) is not None:
            scores |= _with_interval(name, [final[name] for final in finals])
    if "solved" in finals[0]:
        for name in ("solved", "nearly_solved"):
            scores[f"{name}_seeds"] = sum(final[name] for final in finals)
    if all("solved_step" in final for final in finals):
        scores["seeds_without_goal"] = sum(not final["first_goal_step"] for final in finals)
        if steps := [final["solved_step"] for final in finals if final["solved"]]:
            scores |= _with_interval("solved_step", steps)
    if "ceiling_return" in finals[0]:
        scores["ceiling_return"] = finals[0]["ceiling_return"]
    return scores


def _with_interval(name: str, values: list[float]) -> Values:
    value, low, high = interquartile_mean(np.array(values, float))
    return {name: float(value), f"{name}_interval": [float(low), float(high)]}
