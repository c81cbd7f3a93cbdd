"""A Pendulum run's pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from pandas import DataFrame

from dqn_lab.reports import plots
from dqn_lab.tasks.pendulum import dynamics, scoring
from dqn_lab.tasks.pendulum.dynamics import SECONDS_PER_STEP, TOP_SPEED, TOP_TORQUE, Bins
from dqn_lab.tasks.pendulum.task import PendulumTask

STARTS, GIF_STEPS = 200, 120


def draw_run(
    task: PendulumTask,
    agent: Any,
    title: str,
    logs: dict[str, DataFrame],
    episodes: int,
    report: Path,
) -> None:
    """Each evaluation in the logs has played `episodes` episodes."""
    bins = task.options.bins
    sizes = "{} angles × {} speeds × {} torques".format(*bins)
    figure, axes = plots.panels(f"{title}\n{sizes}; gamma {agent.settings.gamma:g}", 2, 3)
    plots.returns(axes[0], logs, "episode", shrinking=agent.episodes <= 10_000)
    plots.evaluations(
        axes[1], logs, "Greedy return", "return of an episode", {"greedy_return": "greedy policy"}
    )
    if "evaluations" in logs and episodes:
        axes[1].axhline(task.ceiling(episodes), label="ceiling", **plots.line_style(1))
        axes[1].legend()
    labels = {"learned_value": "learned max Q", "earned_value": "really earned"}
    plots.evaluations(axes[2], logs, "Mean value at the starts", "discounted return", labels)

    q = agent.table()
    where_visited = np.where(agent.visits.any(axis=(0, 2)), 1, np.nan)
    values = q.max(axis=1) * where_visited
    _draw_over_states(
        axes[3], values, bins, "Learned value (grey: never visited)", "max Q", cmap="viridis"
    )
    reach = TOP_TORQUE * bins[2] / (bins[2] - 1)  # each torque in the middle of its colour
    colours = {"cmap": colormaps["PuOr_r"].resampled(bins[2]), "vmin": -reach, "vmax": reach}
    torques = dynamics.torque_of(q.argmax(axis=1), bins[2]) * where_visited
    _draw_over_states(axes[4], torques, bins, "Greedy policy", "torque", **colours)

    learned, earned, _ = scoring.estimate_and_truth(agent, bins, STARTS)
    axes[5].plot(earned, learned, ".", label="a start")
    axes[5].axline((0, 0), slope=1, label="no bias", **plots.line_style(1))
    axes[5].set(
        title="Learned against earned", xlabel="discounted return earned", ylabel="learned max Q"
    )
    axes[5].legend()
    plots.save(figure, report)
    plots.save_gif(
        _swing_up(scoring.table_policy(q.argmax(axis=1), bins)), report.parent, SECONDS_PER_STEP
    )


def _draw_over_states(
    axes: Axes, values: np.ndarray, bins: Bins, title: str, label: str, **colours: Any
) -> None:
    extent = (-np.pi, np.pi, -TOP_SPEED, TOP_SPEED)
    on_grid = values.reshape(bins[:2]).T
    plots.colour_map(axes, on_grid, label, origin="lower", extent=extent, aspect="auto", **colours)
    axes.set_facecolor("0.7")
    axes.set(title=title, xlabel="angle from upright (rad)", ylabel="speed (rad/s)")


def _swing_up(policy: scoring.Policy) -> Iterator[np.ndarray]:
    """From hanging at rest. Only the parts that move are drawn anew, which is quick."""
    figure = Figure(figsize=(3.2, 3.4), dpi=100)
    canvas, axes = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1))
    axes.set(xlim=(-1.2, 1.2), ylim=(-1.35, 1.2))
    axes.set_axis_off()
    (rod,) = axes.plot([], [], linewidth=12, solid_capstyle="round")
    (pivot,) = axes.plot(0, 0, "ko")
    caption = axes.text(-0.75, -1.27, "")

    angle, speed = np.array(np.pi - 0.01), np.array(0.0)
    for step in range(GIF_STEPS):
        torque = policy(angle, speed)
        rod.set_data(np.array([0, -np.sin(angle)]), np.array([0, np.cos(angle)]))
        caption.set_text(f"{step * SECONDS_PER_STEP:.1f} s    torque {torque:+.1f}")
        for artist in (figure.patch, rod, pivot, caption):
            figure.draw_artist(artist)
        yield np.array(canvas.buffer_rgba())
        angle, speed, _ = dynamics.swing(angle, speed, torque)
