"""A maze as a task."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.errors import SettingError
from dqn_lab.errors import UsageError, printable
from dqn_lab.maze.defaults import network_defaults, table_defaults
from dqn_lab.maze.options import GENERATED, MazeOptions
from dqn_lab.task import Files, Task, Values, build
from maze_env.defaults import default_gamma, default_rewards
from maze_env.mdp import MazeMDP
from maze_env.readers import load_maze, parse_maze

if TYPE_CHECKING:  # the methods import these themselves, so that --help is quick
    from pandas import DataFrame

    from dqn_lab.maze.scoring import Judge
    from maze_env.env import MazeEnv

MOST_ONE_HOT_STATES = 70_000  # a network's first layer has a row for each


class MazeTask(Task):
    name = "maze"
    options_type = MazeOptions
    file_names = ("maze.txt",)
    score_names = (
        "greedy_return", "learned_value", "optimal_value", "value_bias", "value_error", "solved",
    )  # fmt: skip
    preset_group = "maze"
    options: MazeOptions

    def __init__(self, chosen: Values, files: Files) -> None:
        self.options = options = build(MazeOptions, chosen)
        self.is_generated = options.maze.startswith("random:")
        for name in ("loops", "pits", "maze_seed"):
            if getattr(options, name) and not self.is_generated:
                raise SettingError(name, f"needs {GENERATED.what}")
        self.drawn_from_seed = self.is_generated and options.maze_seed is None
        if files:
            self.maze = parse_maze(files["maze.txt"])
        else:
            self.maze = load_maze(
                options.maze,
                options.start,
                options.goal,
                seed=chosen.get("seed", 0) if options.maze_seed is None else options.maze_seed,
                loops=options.loops,
                pits=options.pits,
            )
        self.title, self.files = printable(Path(options.maze).name), {"maze.txt": self.maze.text()}

    def defaults(self, chosen: Values, tabular: bool) -> Values:
        options = build(MazeOptions, chosen)
        rewards = options.rewards or default_rewards(options.maze)
        gamma = chosen.get("gamma", default_gamma(options.maze, self.maze, rewards, options.slip))
        self.mdp = MazeMDP(self.maze, rewards, gamma, options.slip, options.reward_noise)
        values = table_defaults(self.mdp) if tabular else network_defaults(self.mdp)
        self.usual_steps = values["steps"]
        if self.is_generated:
            values["maze_seed"] = lambda values: values["seed"]
        return values | {"rewards": rewards, "gamma": gamma}

    def facts(self) -> Values:
        return {"discrete": self.options.observation == "one-hot"}

    def check_learner(self, tabular: bool) -> None:
        one_hot = self.options.observation == "one-hot"
        if tabular and not one_hot:
            raise SettingError("observation", "must be one-hot for a table")
        if not tabular and one_hot and self.maze.states > MOST_ONE_HOT_STATES:
            raise UsageError(
                f"{self.title} has {self.maze.states:,} states, past the limit of "
                f"{MOST_ONE_HOT_STATES:,} for a network: use --agent double-q or --solve"
            )

    def make_env(self, **changes: Any) -> MazeEnv:
        from maze_env.env import MazeEnv

        names = ("rewards", "slip", "reward_noise", "observation", "time_limit", "random_starts")
        keywords = {name: getattr(self.options, name) for name in names} | changes
        return MazeEnv(self.maze, gamma=self.mdp.gamma, **keywords)

    def simulator(self, tabular: bool) -> Any:
        simulator = self.make_env().simulator
        if not tabular:
            return simulator
        from dqn_lab.table_world import table_world

        world = table_world(self.mdp.outcomes, simulator.draw_luck, simulator.time_limit)
        return world._replace(steps_need_luck=simulator.steps_need_luck)

    @cached_property
    def judge(self) -> Judge:
        from dqn_lab.maze.scoring import Judge

        return Judge(self.make_env(time_limit=None, random_starts=0))

    def evaluate(self, agent: Any, episodes: int) -> dict[str, float]:
        return self.judge.scores(agent, episodes)

    def summarize(self, agent: Any, episodes: int) -> Values:
        return self.judge.summary(agent, episodes)

    def verdict(self, summary: Values, config: Values) -> str:
        from dqn_lab.maze.verdict import verdict

        return verdict(self.judge, self.describe(), summary, config, self.usual_steps)

    def draw(self, agent: Any, title: str, logs: dict[str, DataFrame], folder: Path) -> None:
        from dqn_lab.maze.report import draw_run

        draw_run(self.judge, agent, f"{title}\n{self.describe()}", logs, folder)

    def describe(self, training: bool = True) -> str:
        """The rewards, and how the agent meets the maze in training."""
        options, paid = self.options, self.mdp.rewards
        parts = [
            f"Rewards: goal {paid.goal:+g}, pit {paid.pit:+g}, step {paid.step:g}",
            f"gamma {self.mdp.gamma:.6g}",
        ]
        parts += [f"slip {options.slip:.3g}"] * bool(options.slip)
        parts += [f"reward noise {options.reward_noise:g}"] * bool(options.reward_noise)
        if training:
            parts.append(f"{options.observation} observations")
        if training and options.random_starts:
            parts.append(f"{options.random_starts:.0%} random starts in training")
        return "; ".join(parts)
