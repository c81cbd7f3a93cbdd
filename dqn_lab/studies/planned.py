"""Studies whose runs are those of run_maze.py or run_gym.py, planned from the same flags."""

import json
from contextlib import closing
from dataclasses import fields
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from agents.plumbing.errors import SettingError
from agents.plumbing.fields import Kind
from agents.plumbing.naming import named_parts
from agents.settings import Settings
from agents.tabular_settings import TabularSettings
from dqn_lab.errors import UsageError
from dqn_lab.runs.options import RunOptions
from dqn_lab.runs.plan import Plan, make_plan, no_effect
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import COMMON_FLAGS, Arm, Measures, Study, measuring_steps, study_flag
from dqn_lab.tasks.gym.options import GymOptions
from dqn_lab.tasks.gym.task import GymTask
from dqn_lab.tasks.maze.options import MazeOptions
from dqn_lab.tasks.maze.task import MazeTask
from dqn_lab.tasks.task import Files, Task, Values, names_of

RUN_FLAGS = frozenset({"agent", "preset", "driver", "steps", "eval_every", "eval_episodes"})
MAZE_FLAGS, GYM_FLAGS = frozenset(names_of(MazeOptions)), frozenset(names_of(GymOptions))
NETWORK_FLAGS = frozenset(names_of(Settings))
KINDS: dict[str, Kind] = {  # of every flag that describes a run
    field.name: field.metadata["kind"]
    for options in (TabularSettings, Settings, GymOptions, MazeOptions, RunOptions)
    for field in fields(options)
    if options is not RunOptions or field.name in RUN_FLAGS
}
SMALL_NETWORK: Values = {  # spelled out, so that a study does not move with the maze's defaults
    "observation": "one-hot",
    "hidden": (32,),
    "init": "scaled",
    "loss": "mse",
    "optimizer": "adam",
    "lr_decay": 1.0,
    "clip_norm": 0.0,
    "batch_size": 32,
    "learn_start": 100,
    "learn_every": 1,
    "learn_repeats": 1,
    "optimism": 0.0,
    "direct_lr": 0.0,
    "watkins_cut": False,
}
NAME_CODE = {"env_id", "env_arg", "wrapper"}  # These come from the checked flags alone.
MOST_RUNS = 10_000
MOST_EVALUATIONS = 1000  # in a run


def train(
    task_type: type[Task], given: Values, files: Files, measures: tuple[str, ...], seed: int
) -> Measures:
    """One run, with no folder. Each measure is a column of its evaluations."""
    plan = make_plan(task_type, given | {"seed": seed}, files)
    rows = []
    with closing(plan.task):
        driver, steps = plan.new_driver(), plan.run.steps
        must_wait = plan.task.has_one_simulator()
        for step in measuring_steps(steps, plan.run.eval_every).tolist():
            driver.run(max(step - driver.agent.steps, 0))
            while must_wait and driver.in_mid_episode and driver.agent.steps < steps:
                driver.run(1)
            episodes = plan.run.eval_episodes if step < steps else plan.run.final_episodes
            rows.append(plan.task.evaluate(driver.agent, episodes))
    return {name: [row[name] for row in rows] for name in measures}


def code_to_name(flags: Values) -> list[str]:
    """The arguments that resuming needs again, since they name code."""
    code = GymTask.code_to_name(flags)
    return ["--env"] * ("env_id" in code) + [word for words in code.values() for word in words]


class PlannedStudy(Study):
    measures: ClassVar[tuple[str, ...]] = ("greedy_return",)
    gives_verdicts = True
    plans: dict[str, Plan]  # by arm, for the first seed

    @cached_property
    def _of_files(self) -> list[str]:
        """The notices from reading them."""
        return []

    def plan_arms(self, arms: dict[str, Values]) -> dict[str, Arm]:
        """`arms` holds each arm's flags."""
        self.check_size(len(arms))
        self.plans = {}
        return {name: self._plan_arm(name, given) for name, given in arms.items()}

    def check_size(self, arms: int) -> None:
        if arms * len(self.seeds) > MOST_RUNS:
            raise UsageError(
                f"{arms:,} settings with {len(self.seeds):,} seeds each "
                f"are past the limit of {MOST_RUNS:,} runs"
            )

    @property
    def given(self) -> Values:
        """The user's flags that describe a run."""
        return {
            name: self.flags[name] for name in self.flags.keys() - COMMON_FLAGS - {"vary", "label"}
        }

    def plan(self, given: Values) -> Plan:
        """For the first seed. A maze is read once, and from then on kept as text."""
        task_type = _task_type(given)
        if given.get("eval_episodes") == 0 and "greedy_return" in self.measures:
            raise SettingError("eval_episodes", f"must be 1 or more in {self.name}")

        maze = given.get("maze", "classic")
        key = " ".join(
            [maze, *(f"{cell}={list(given[cell])}" for cell in ("start", "goal") if cell in given)]
        )
        key += f" {given['legend']}" if "legend" in given else ""
        files = {"maze.txt": self.mazes[key]} if key in self.mazes else {}
        plan = make_plan(task_type, given | {"seed": self.seeds[0]}, files)
        if isinstance(plan.task, MazeTask) and not plan.task.is_generated:
            self.mazes[key] = plan.task.files["maze.txt"]
            self._of_files.extend(plan.task.notices())
        return plan

    def _plan_arm(self, name: str, given: Values) -> Arm:
        plan = self.plan(given)
        # A resumed study keeps the settings that it began with, whatever the defaults are now.
        now, saved = json.loads(json.dumps(plan.config())), self.saved_arms.get(name, {})
        names = saved.keys() - NAME_CODE - named_parts(saved).keys()
        if kept := {key: saved[key] for key in names if saved[key] != now[key]}:
            plan = self.plan(given := given | kept)
        if plan.task.drawn_from_seed:  # the curves of different mazes must be of one length
            given = given | {"steps": plan.run.steps}
        if plan.run.eval_every and plan.run.steps / plan.run.eval_every > MOST_EVALUATIONS:
            raise SettingError(
                "eval_every", f"gives more than {MOST_EVALUATIONS:,} evaluations in a run"
            )
        self.plans[name], files = plan, {} if plan.task.drawn_from_seed else plan.task.files
        measures = self.measures + ("solved",) * ("solved" in plan.task.score_names)
        return Arm(partial(train, type(plan.task), given, files, measures), plan.config())

    def idle_in_every_arm(self) -> dict[str, str]:
        first, *others = (plan.idle_settings() for plan in self.plans.values())
        return {name: first[name] for name in first if all(name in idle for idle in others)}

    def notices(self) -> list[str]:
        idle = self.idle_in_every_arm()
        lines = [no_effect(name, idle[name]) for name in idle if name in self.given]
        late = (line for plan in self.plans.values() for line in plan.budget_notices())
        return self._of_files + lines + list(dict.fromkeys(late))

    def footnotes(self) -> list[str]:
        drawn = [plan for plan in self.plans.values() if plan.task.drawn_from_seed]
        several = drawn and len(self.seeds) > 1
        return [drawn[0].task.note_on_seeds(len(self.seeds))] if several else []

    def has_one_simulator(self) -> bool:
        return next(iter(self.plans.values())).task.has_one_simulator()

    @property
    def task_title(self) -> str:
        return ", ".join(dict.fromkeys(plan.task.title for plan in self.plans.values()))

    def measured_at(self, arm: str) -> np.ndarray:
        return measuring_steps(self.plans[arm].run.steps, self.plans[arm].run.eval_every)

    def tabulate_returns(self, results: Results) -> None:
        """Each arm's curve, and each run's mean over its curve, which rewards learning early."""
        for arm in self.arms:
            measured_at = self.measured_at(arm)
            curves = results.samples(arm, "greedy_return", len(measured_at))
            results.add("greedy_return", arm, measured_at, curves)
            results.add("mean_return", arm, measured_at[-1], curves.mean(axis=1, keepdims=True))
            if _has_solved(results, arm):
                self._tabulate_solved(results, arm)

    def _tabulate_solved(self, results: Results, arm: str) -> None:
        """A run is solved from the evaluation after its last unsolved one."""
        steps = self.measured_at(arm)
        solved = results.samples(arm, "solved", len(steps))
        solved_to_the_end = solved[:, ::-1].cumprod(axis=1).sum(axis=1).astype(int)
        solved_steps = steps[-solved_to_the_end[solved_to_the_end > 0]]
        results.add_exact("solved_seeds", steps[-1:], len(solved_steps), arm)
        results.add("solved_step", arm, steps[-1], solved_steps[:, None].astype(float))

    def solved_in_words(self, results: Results, arm: str) -> str:
        """Nothing, unless the arm ran on a maze."""
        if not _has_solved(results, arm):
            return ""
        count, step = results.at("solved_seeds", arm).value, results.at("solved_step", arm)
        return f"{count:.0f} of {len(results.runs[arm])} solved" + f", by step {step:,.0f}" * bool(
            count
        )


def _has_solved(results: Results, arm: str) -> bool:
    """Runs on mazes note it, from format 3 on."""
    return bool(results.runs[arm]) and all("solved" in run for run in results.runs[arm].values())


def _task_type(given: Values) -> type[Task]:
    on_env = "env_id" in given
    for name in sorted(
        given.keys() & (MAZE_FLAGS - GYM_FLAGS if on_env else GYM_FLAGS - MAZE_FLAGS)
    ):
        problem = "is for mazes, so it does not go with --env" if on_env else "needs --env"
        raise UsageError(f"{study_flag(name)} {problem}")
    return GymTask if on_env else MazeTask
