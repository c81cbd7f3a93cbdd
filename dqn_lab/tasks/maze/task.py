"""A maze as a task."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from agents.interfaces import Agent, TableSimulator
from agents.plumbing.errors import SettingError
from dqn_lab.errors import UsageError, printable
from dqn_lab.lazy import table_simulator
from dqn_lab.tasks.maze.defaults import network_defaults, table_defaults
from dqn_lab.tasks.maze.evaluator import Evaluator
from dqn_lab.tasks.maze.history import History
from dqn_lab.tasks.maze.options import GENERATED, MazeOptions
from dqn_lab.tasks.maze.verdict import verdict
from dqn_lab.tasks.task import Files, Task, Values, build
from maze_env.defaults import default_gamma, default_rewards, default_time_limit
from maze_env.env import MazeEnv
from maze_env.grid import ACTION_NAMES
from maze_env.mdp import MazeMDP
from maze_env.readers import load_maze, parse_maze
from maze_env.simulator import MazeSimulator

MOST_ONE_HOT_STATES = 70_000  # a network's first layer has a row for each
MOST_IMAGE_CELLS = 5000  # An evaluation shows the network an image for each state.
EVALUATIONS, SLIPPERY_EVALUATIONS = 50, 20  # Each is a frame of learning.gif. Slips slow them.


def _eval_every(values: Values) -> int:
    return max(values["steps"] // (SLIPPERY_EVALUATIONS if values["slip"] else EVALUATIONS), 1)


class MazeTask(Task):
    name = "maze"
    options_type = MazeOptions
    file_names = ("maze.txt",)
    score_names = (
        "greedy_return", "learned_value", "optimal_value", "value_bias", "value_error", "solved",
    )  # fmt: skip
    own_jobs: ClassVar[dict[str, str]] = {"solve": "solve exactly, train nothing"}
    rules: ClassVar[Values] = {"eval_every": _eval_every}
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
                legend=options.legend,
            )
        self.title, self.files = printable(Path(options.maze).name), {"maze.txt": self.maze.text()}

    @classmethod
    def options_for(cls, spaces: list[Values]) -> Values:
        by_axes = {0: "one-hot", 1: "coords", 3: "image"}
        return {"observation": by_axes.get(len(spaces[0].get("shape", ())), "coords")}

    def defaults(self, chosen: Values) -> dict[str, Values]:
        options = build(MazeOptions, chosen)
        if options.observation == "image" and self.maze.grid.size > MOST_IMAGE_CELLS:
            raise UsageError(
                f"{self.title} has {self.maze.grid.size:,} cells, past the limit of "
                f"{MOST_IMAGE_CELLS:,} for --observation image"
            )
        rewards = options.rewards or default_rewards(options.maze)
        gamma = chosen.get("gamma", default_gamma(options.maze, self.maze, rewards, options.slip))
        self.mdp = MazeMDP(self.maze, rewards, gamma, options.slip, options.reward_noise)
        shared: Values = {"rewards": rewards, "gamma": gamma}
        shared["time_limit"] = default_time_limit(self.maze)
        if self.is_generated:
            shared["maze_seed"] = lambda values: values["seed"]
        network = network_defaults(self.mdp, options.observation == "image")
        layers = {"network": network, "tabular": table_defaults(self.mdp)}
        return {learner: values | shared for learner, values in layers.items()}

    def notices(self) -> list[str]:
        return [f"{self.title} is read as {self.maze.legend}"] if self.maze.legend else []

    def facts(self) -> Values:
        return {"discrete": self.options.observation == "one-hot", "exact_scores": True}

    def check_learner(self, learner: str, driver: str) -> None:
        if (
            learner == "network"
            and self.facts()["discrete"]
            and self.maze.states > MOST_ONE_HOT_STATES
        ):
            raise UsageError(
                f"{self.title} has {self.maze.states:,} states, past the limit of "
                f"{MOST_ONE_HOT_STATES:,} for a network: use --agent double-q or --solve"
            )

    @cached_property
    def history(self) -> History:
        return History(self.maze)

    @property
    def env_settings(self) -> Values:
        names = ("rewards", "slip", "reward_noise", "observation", "time_limit", "random_starts")
        chosen = {name: getattr(self.options, name) for name in names}
        return chosen | {"gamma": self.mdp.gamma, "visits": self.history.visits}

    def make_env(self, **changes: Any) -> MazeEnv:
        return MazeEnv(self.maze, **self.env_settings | changes)

    def spare_env(self) -> MazeEnv:
        return self.make_env(visits=None)

    def get_state(self) -> Values:
        return self.history.get_state()

    def set_state(self, state: Values) -> None:
        self.history.set_state(state or History(self.maze).get_state() | {"is_whole": False})

    def simulator(self) -> MazeSimulator:
        return self.make_env().simulator

    def table_simulator(self) -> TableSimulator:
        maze = self.simulator()
        return table_simulator.of_mdp(
            self.mdp.outcomes, maze.draw_randoms, maze.time_limit, maze.steps_are_random
        )._replace(shortest_episode=maze.shortest_episode, watch=self.history.visits.add)

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.make_env(time_limit=None, random_starts=0, visits=None))

    def evaluate(self, agent: Agent, episodes: int) -> dict[str, float]:
        """No episode is played: the scores come from the maze's model."""
        policy, values = self.evaluator.policy_and_values(agent)
        scores = self.evaluator.scores(policy, values)
        self.history.add(agent.steps, policy, values, bool(scores["solved"]))
        return scores

    def score(self, agent: Agent, episodes: int, state: Any) -> float:
        return self.evaluator.mean_return(self.evaluator.policy_and_values(agent)[0])

    def facts_for_export(self) -> Values:
        return {"action_names": ACTION_NAMES, "cells": self.maze.cells}

    def summarize(self, agent: Agent, episodes: int) -> Values:
        summary = self.evaluator.summary(*self.evaluator.policy_and_values(agent))
        summary |= {} if episodes else {"greedy_return": None}
        return summary | self.history.summary(agent.steps, summary["solved"])

    def verdict(self, summary: Values, config: Values) -> str:
        return verdict(self.evaluator, self.describe(), summary, config)

    def note_on_seeds(self, count: int) -> str:
        return f"These are {count} different mazes, one for each seed; --maze-seed N gives all one"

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
            starts = f"{100 * options.random_starts:.3g}% random starts in training"
            parts.append(starts if options.random_starts else "training from the start cell")
        return "; ".join(parts + [f"legend {self.maze.legend}"] * bool(self.maze.legend))
