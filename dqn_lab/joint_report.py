"""The table, the figure and the summary of several seeds together."""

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
    "value_bias": "learned value − true value",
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
    curves = pd.concat(
        _curves(paths[key], plan.run.steps).assign(method=key[0], seed=key[1]) for key in summaries
    )
    table = long_table(curves)
    root.write_text("results.csv", table.to_csv(index=False, lineterminator="\n"))

    lines, scores = [], {}
    for agent in dict.fromkeys(agent for agent, _ in summaries):
        finals = [summary for key, summary in summaries.items() if key[0] == agent]
        scores[agent] = _final_scores(finals)
        lines.append(f"{agent} on {plan.task.title}, {len(finals)} seeds ({AVERAGE})")
        for name in [name for name in METRICS if name in scores[agent]]:
            low, high = scores[agent][f"{name}_interval"]
            lines.append(f"  {METRICS[name]}: {scores[agent][name]:.4g} ({low:.4g} to {high:.4g})")
        if "solved_seeds" in scores[agent]:
            lines.append(f"  solved: {scores[agent]['solved_seeds']} of {len(finals)}")
        if "ceiling_return" in scores[agent]:
            lines.append(f"  ceiling: {scores[agent]['ceiling_return']:.4g}")
    summary = scores if len(scores) > 1 else next(iter(scores.values()))
    root.write_json("summary.json", summary | {"failed": failures})

    if plan.run.pictures and len(table):
        failed = f", {len(failures)} failed" if failures else ""
        title = f"{plan.task.title}: {len(summaries)} runs{failed}\n{AVERAGE}"
        metrics = [name for name in METRICS if name in set(table["metric"])]
        figure, axes = plots.panels(title, 1, len(metrics))
        for panel, name in zip(axes, metrics, strict=True):
            plots.bands(panel, table[table["metric"] == name])
            panel.set(xlabel="step", ylabel=METRICS[name])
        plots.save(figure, root.path)
    return "\n".join(lines)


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
        ends = -(-logs["episodes"]["step"] // span) * span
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
