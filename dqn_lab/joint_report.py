"""The table, the figure and the summary of several seeds together."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dqn_lab import plots
from dqn_lab.logs import Logs
from dqn_lab.plan import Plan, different_environments
from dqn_lab.run_folder import RunFolder
from dqn_lab.statistics import interquartile_mean
from dqn_lab.task import Values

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


def write_joint_report(
    plan: Plan,
    root: RunFolder,
    paths: dict[Key, Path],
    summaries: dict[Key, Values],
    failures: dict[str, str],
) -> str:
    """Writes results.csv, summary.json and report.png. Returns the result for the terminal."""
    compares = len({agent for agent, _ in paths}) > 1
    steps = max(summary["steps"] for summary in summaries.values())
    curves = pd.concat(
        _curves(Logs(paths[key], plan.task.score_names), steps).assign(method=key[0], seed=key[1])
        for key in summaries
    )
    table = long_table(curves)
    root.write_text("results.csv", table.to_csv(index=False, lineterminator="\n"))

    lines: list[str] = []
    scores: dict[str, Values] = {}
    for agent in dict.fromkeys(agent for agent, _ in summaries):
        scores[agent] = _final_scores([summaries[key] for key in summaries if key[0] == agent])
        lines += _verdict(
            f"{agent} on {plan.task.title}" if compares else plan.title, scores[agent]
        )
    first, environments = next(iter(scores.values())), _count_environments(plan, paths, summaries)
    facts = {"environments": environments, "failed": failures}
    root.write_json("summary.json", (scores if compares else first) | facts)
    notes = []
    if environments > 1:
        notes.append(different_environments(plan, environments))
    if stopped := sum("reached_stop_at" in summary for summary in summaries.values()):
        notes.append(
            f"{stopped} of the runs reached --stop-at, and keep their last values from then"
        )

    if plan.run.pictures and len(table):
        seeds = len({seed for _, seed in paths})
        failed = f" ({len(failures)} of the runs failed)" if failures else ""
        title = f"{plan.task.title if compares else plan.title}, {seeds} seeds{failed}\n{AVERAGE}"
        _draw(table, "\n".join([title, *notes]), first.get("ceiling_return"), root.path)
    return "\n".join(lines + notes)


def _count_environments(plan: Plan, paths: dict[Key, Path], summaries: dict[Key, Values]) -> int:
    if names := plan.task.file_names:
        files = (paths[key] / name for key in summaries for name in names)
        return len({path.read_bytes() for path in files if path.exists()})
    return len({seed for _, seed in summaries}) if plan.task.drawn_from_seed else 1


def _verdict(title: str, scores: Values) -> Iterator[str]:
    yield f"{title}, {scores['seeds']} seeds ({AVERAGE})"
    for name, label in METRICS.items():
        if name in scores:
            low, high = scores[f"{name}_interval"]
            interval = f" ({low:.4g} to {high:.4g})" * (scores["seeds"] > 1)
            yield f"  {label}: {scores[name]:.4g}{interval}"
    if "solved_seeds" in scores:
        nearly = scores["nearly_solved_seeds"] - scores["solved_seeds"]
        yield (
            f"  solved: {scores['solved_seeds']} of {scores['seeds']}"
            + f", and {nearly} more nearly" * bool(nearly)
        )
    if "ceiling_return" in scores:
        yield f"  ceiling: {scores['ceiling_return']:.4g}"


def _draw(table: pd.DataFrame, title: str, ceiling: float | None, folder: Path) -> None:
    metrics = [name for name in METRICS if name in set(table["metric"])]
    references = {"greedy_return": (ceiling, "ceiling"), "value_bias": (0, "no bias")}
    figure, axes = plots.panels(title, 1, len(metrics))
    for panel, name in zip(axes, metrics, strict=True):
        level, label = references.get(name, (None, ""))
        if level is not None:
            panel.axhline(level, color="0.3", linestyle=":", label=label)
        plots.bands(panel, table[table["metric"] == name])
        panel.set(title=HEADINGS[name], xlabel="step", ylabel=METRICS[name])
    plots.save(figure, folder)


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


def _curves(files: Logs, steps: int) -> pd.DataFrame:
    logs, columns = files.read(), {}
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
            value, low, high = interquartile_mean(np.array([final[name] for final in finals]))
            scores |= {name: float(value), f"{name}_interval": [float(low), float(high)]}
    if "solved" in finals[0]:
        for name in ("solved", "nearly_solved"):
            scores[f"{name}_seeds"] = sum(final[name] for final in finals)
    if "ceiling_return" in finals[0]:
        scores["ceiling_return"] = finals[0]["ceiling_return"]
    return scores
