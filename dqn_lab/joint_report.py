"""The table, the figure and the summary of several seeds together."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dqn_lab import plots
from dqn_lab.logs import read_logs
from dqn_lab.plan import Plan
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
    curves = pd.concat(
        _curves(paths[key], plan.run.steps).assign(method=key[0], seed=key[1]) for key in summaries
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
    first = next(iter(scores.values()))
    root.write_json("summary.json", (scores if compares else first) | {"failed": failures})

    if plan.run.pictures and len(table):
        seeds = len({seed for _, seed in paths})
        failed = f" ({len(failures)} of the runs failed)" if failures else ""
        title = f"{plan.task.title if compares else plan.title}, {seeds} seeds{failed}\n{AVERAGE}"
        _draw(table, title, first.get("ceiling_return"), root.path)
    return "\n".join(lines)


def _verdict(title: str, scores: Values) -> Iterator[str]:
    yield f"{title}, {scores['seeds']} seeds ({AVERAGE})"
    for name, label in METRICS.items():
        if name in scores:
            low, high = scores[f"{name}_interval"]
            yield f"  {label}: {scores[name]:.4g} ({low:.4g} to {high:.4g})"
    if "solved_seeds" in scores:
        yield f"  solved: {scores['solved_seeds']} of {scores['seeds']}"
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

    A point that some seed lacks is left out.
    """
    parts = [pd.DataFrame(columns=["metric", "method", "x", "value", "low", "high"])]
    for (metric, method), rows in curves.groupby(["metric", "method"], sort=False):
        by_seed = rows.pivot(index="seed", columns="x", values="value").dropna(axis=1)
        if by_seed.size:
            estimate = interquartile_mean(by_seed.to_numpy(float))._asdict()
            parts.append(
                pd.DataFrame({"metric": metric, "method": method, "x": by_seed.columns, **estimate})
            )
    return pd.concat(parts[1:] or parts)


def _curves(folder: Path, steps: int) -> pd.DataFrame:
    logs, columns = read_logs(folder), {}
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
        scores["solved_seeds"] = sum(final["solved"] for final in finals)
    if "ceiling_return" in finals[0]:
        scores["ceiling_return"] = finals[0]["ceiling_return"]
    return scores
