"""A maze run's pictures."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter
from pandas import DataFrame

from agents.interfaces import Agent
from dqn_lab.reports import plots
from dqn_lab.reports.maze_film import Film
from dqn_lab.tasks.maze.evaluator import Evaluator
from dqn_lab.tasks.maze.history import History
from dqn_lab.tasks.maze.task import MazeTask
from maze_env import drawing
from maze_env.grid import ACTION_NAMES, GOAL, OFFSETS, PIT, RISKY, Maze
from maze_env.solver import Solution, follow

MOST_FRAMES = 80
LONGEST_WITH_NUMBERS, LONGEST_WITH_LETTERS, LONGEST_WITH_ARROWS = 6, 16, 40  # sides, in cells
ARROWS: dict[str, Any] = {"units": "xy", "angles": "xy", "scale": 1, "pivot": "middle", "zorder": 2}
ARROWS |= dict.fromkeys(("headwidth", "headlength", "headaxislength"), 4)
# Under a map of values: floor, risky, wall, pit and goal in no colour that a value has.
GREYS = np.array([(255,) * 3, (255,) * 3, (170,) * 3, (0,) * 3, (0,) * 3], np.uint8)


def draw_run(
    task: MazeTask, agent: Agent, title: str, logs: dict[str, DataFrame], report: Path
) -> None:
    evaluator, title = task.evaluator, f"{title}\n{task.describe()}"
    maze, (policy, values) = evaluator.maze, evaluator.policy_and_values(agent)
    figure, axes = plots.panels(title, 2, 4)
    top, bottom = axes[:4], axes[4:]

    _draw_returns(top[0], evaluator, logs)
    plots.loss(top[1], logs)
    labels = {"learned_value": "learned max Q", "optimal_value": "exact V*"}
    plots.evaluations(top[2], logs, "Value at the start", "discounted return", labels)

    path = follow(maze, policy)
    heading = (
        f"Greedy path: {len(path) - 1} moves (shortest: {evaluator.solution.shortest_path_length})"
    )
    if maze.kinds[path[-1]] != GOAL:
        heading = "Greedy path: misses the goal"
    _draw_policy(bottom[0], maze, policy, path, heading)
    _draw_values(bottom[1], maze, values, "Learned value", "max Q", cmap="viridis")
    errors = values - evaluator.solution.v
    colours = plots.around_zero(max(np.abs(errors[~maze.terminal]).max(), 0.01))
    _draw_values(bottom[2], maze, errors, "Error against V*", "max Q − V*", **colours)
    _draw_visits(bottom[3], maze, task.history)
    if plots.has_distributions(agent):
        plots.distributions(top[3], agent, evaluator.env.observe(maze.start_state), ACTION_NAMES)
    else:
        labels = {"value_error": "mean over all cells"}
        plots.evaluations(top[3], logs, "Mean error over all cells", "|max Q − V*|", labels)
        top[3].set_ylim(bottom=0)
    plots.save(figure, report)

    history, last = task.history, task.history.frame(agent.steps, policy, values)
    frames = [frame for frame in history.frames if frame.step < last.step]
    Film(maze, history, evaluator.solution.v).save(
        [*frames, last], history.solved_step, report.parent
    )

    walk = evaluator.play(policy) if evaluator.mdp.slip else path
    ends = np.unique(np.linspace(1, len(walk), MOST_FRAMES).round().astype(int))
    plots.save_gif(
        (drawing.frame(maze, walk[:end]) for end in ends), report.parent, min(0.4, 6 / len(ends))
    )


def draw_solution(maze: Maze, solution: Solution, title: str, report: Path) -> None:
    figure, axes = plots.panels(title, 1, 2)
    heading = f"Shortest path: {solution.shortest_path_length} moves"
    _draw_policy(axes[0], maze, solution.policy, solution.shortest_path, heading)
    _draw_values(axes[1], maze, solution.v, "Exact value", "V*", cmap="viridis")
    plots.save(figure, report)


def _draw_returns(axes: Axes, evaluator: Evaluator, logs: dict[str, DataFrame]) -> None:
    """Where training episodes are too short to cross the maze, their returns say nothing."""
    longest = logs["episodes"]["length"].max() if "episodes" in logs else 0
    if "evaluations" not in logs or longest >= evaluator.solution.shortest_path_length:
        return plots.returns(axes, logs)
    labels = {"greedy_return": "greedy policy"}
    plots.evaluations(axes, logs, "Greedy return from the start", "return of an episode", labels)
    best = evaluator.mean_return(evaluator.solution.policy)
    axes.axhline(best, label="optimal policy", **plots.line_style(1))
    axes.legend()


def _draw_grid(axes: Axes, maze: Maze, title: str, colours: np.ndarray = drawing.COLOURS) -> None:
    axes.imshow(colours[maze.grid])
    axes.set(title=title, xlabel="column", ylabel="row")
    axes.spines[:].set_visible(True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if max(maze.grid.shape) <= LONGEST_WITH_LETTERS:
        for kind, letter in ((GOAL, "G"), (PIT, "H")):
            for row, column in np.argwhere(maze.grid == kind):
                _write(axes, row, column, letter, color="white", weight="bold", size=13)


def _draw_policy(axes: Axes, maze: Maze, policy: np.ndarray, path: list[int], title: str) -> None:
    _draw_grid(axes, maze, title)
    side, free = max(maze.grid.shape), ~maze.terminal
    rows, columns = maze.cells[path].T
    axes.plot(columns, rows, color=plots.COLOURS[5], linewidth=np.clip(90 / side, 2, 9), zorder=1)
    if side <= LONGEST_WITH_ARROWS:
        (row, column), (down, right) = maze.cells[free].T, 0.55 * OFFSETS[policy[free]].T
        axes.quiver(column, row, right, down, width=0.05 if side < 12 else 0.1, **ARROWS)
    for row, column in maze.cells[maze.kinds == RISKY] if side <= LONGEST_WITH_NUMBERS else ():
        _write(axes, row - 0.35, column, "noisy")
    marks = {"S": maze.start}
    if side > LONGEST_WITH_LETTERS:
        marks["G"] = maze.cells[maze.kinds == GOAL][0]
    for letter, (row, column) in marks.items():
        shift = 0.33 * (side <= LONGEST_WITH_NUMBERS)
        colour = plots.COLOURS[0 if letter == "S" else 2]
        box = {"boxstyle": "circle,pad=0.1", "facecolor": colour, "linewidth": 0}
        _write(axes, row - shift, column - shift, letter, color="white", weight="bold", bbox=box)


def _draw_values(
    axes: Axes, maze: Maze, values: np.ndarray, title: str, label: str, **colours: Any
) -> None:
    _draw_grid(axes, maze, title, GREYS)
    on_grid = maze.on_grid(np.where(maze.terminal, np.nan, values))
    image = plots.colour_map(axes, on_grid, label, **colours)
    if max(maze.grid.shape) <= LONGEST_WITH_NUMBERS:
        for row, column in np.argwhere(np.isfinite(on_grid)):
            value = on_grid[row, column]
            is_dark = np.dot(image.cmap(image.norm(value))[:3], (0.3, 0.6, 0.1)) < 0.5
            text = f"{value:z.{3 if abs(value) < 2 else 1}f}"
            _write(axes, row, column, text, color="white" if is_dark else "black")


def _draw_visits(axes: Axes, maze: Maze, history: History) -> None:
    counts, first = history.visits.counts, history.visits.first_goal_step
    title = f"Visits: first goal at step {first:,}" if first else "Visits: no goal was reached"
    _draw_grid(axes, maze, title if history.is_whole else "Visits since the run was resumed", GREYS)
    on_grid = maze.on_grid(np.where(maze.terminal | (counts == 0), np.nan, counts))
    norm = LogNorm(1, max(int(counts.max()), 10))
    image = plots.colour_map(axes, on_grid, "visits (white: none)", cmap="plasma", norm=norm)
    if image.colorbar:
        image.colorbar.formatter = EngFormatter(sep="")
        image.colorbar.ax.yaxis.set_minor_formatter(NullFormatter())


def _write(axes: Axes, row: float, column: float, text: str, size: int = 11, **style: Any) -> None:
    axes.text(column, row, text, ha="center", va="center", size=size, **style)
