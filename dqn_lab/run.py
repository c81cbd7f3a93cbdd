"""All that happens between a driver's stretches of steps: logs, evaluations and checkpoints.

Results do not depend on where the stretches end, so their lengths may follow the clock.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from agents import checkpoint
from dqn_lab.errors import FAILURES, reading, tell, writing
from dqn_lab.learner import make_driver
from dqn_lab.logs import Logs
from dqn_lab.migration import log_rows_from_format_1
from dqn_lab.plan import Plan
from dqn_lab.run_folder import RunFolder, full_config
from dqn_lab.task import Values
from dqn_lab.tensorboard_log import TensorBoardLog

LOSS_ROWS = 50  # over the horizon; each one costs the fused driver a call
STRETCH_SECONDS = 0.25  # between looks at the progress bar and at Ctrl-C
CHECKPOINT_SECONDS = 30
TRAINING_PER_SAVING = 100  # by default, checkpoints take no more than a hundredth of the time


@dataclass
class Progress:
    """The part of a checkpoint that is neither the agent's nor the driver's."""

    episodes: int = 0
    logged_updates: int = 0  # at the last row of losses.csv
    logged_loss: float = 0.0
    longest_episode: int = 0
    last_score: float | None = None
    evaluation_due: bool = False
    training_seconds: float = 0.0
    evaluation_seconds: float = 0.0
    checkpoint_seconds: float = 0.0


class Run:
    def __init__(self, plan: Plan, folder: RunFolder) -> None:
        began = time.perf_counter()
        self.plan, self.folder, self.status = plan, folder, ""
        self.driver = make_driver(plan)
        self.agent = self.driver.agent
        plan.run.driver = self.driver.name
        self.progress, self.logs = Progress(), Logs(folder.path, plan.task.score_names)
        if folder.checkpoint_path.exists():
            with reading(folder.checkpoint_path):
                self._restore(checkpoint.read(folder.path))
        self.first_step = self.agent.steps
        self._loss_every = max(plan.settings.horizon // LOSS_ROWS, 100)
        self._stretch = 16
        self.progress.evaluation_due &= bool(plan.run.eval_every and plan.run.eval_episodes)

        self.save()
        folder.write_config(plan)
        if not self.finished:
            folder.remove_results()
        elif self.agent.steps < plan.run.steps:
            tell(f"{folder.path} has reached --stop-at, and trains on only with a higher one")
        self.tensorboard = TensorBoardLog(self.logs, self.agent) if plan.run.tensorboard else None
        self._log_episodes(np.empty((0, 3)))
        self.setup_seconds = time.perf_counter() - began

    @property
    def finished(self) -> bool:
        score, enough = self.progress.last_score, self.plan.run.stop_at
        good_enough = score is not None and enough is not None and score >= enough
        return good_enough or self.agent.steps >= self.plan.run.steps

    @property
    def env_is_free(self) -> bool:
        """Whether playing in the environment now would leave training undisturbed."""
        is_ours_alone = self.driver.name == "fused" or not self.plan.task.has_one_simulator()
        return is_ours_alone or self.driver.between_episodes

    def next_stretch(self, also_stop_at: int | None = None) -> int:
        """The steps until something is due."""
        options, now = self.plan.run, self.agent.steps
        periods = (self._loss_every, options.eval_every, options.checkpoint_every, also_stop_at)
        waits = [period - now % period for period in periods if period]
        self._stretch_began, self._stretch_from = time.perf_counter(), now
        return (
            1 if self.progress.evaluation_due else min(*waits, self._stretch, options.steps - now)
        )

    def record(self, episodes: np.ndarray) -> None:
        options, now = self.plan.run, self.agent.steps
        seconds = time.perf_counter() - self._stretch_began
        self.progress.training_seconds += seconds
        fitting = (now - self._stretch_from) * STRETCH_SECONDS / seconds
        self._stretch = int(np.clip(fitting, 1, 4 * self._stretch))

        self._log_episodes(episodes)
        if now % self._loss_every == 0:
            self._log_loss()
        if options.eval_every and options.eval_episodes and now % options.eval_every == 0:
            self.progress.evaluation_due = True
        if self.progress.evaluation_due and self.env_is_free:
            self.progress.evaluation_due = False
            self._log_evaluation()
        if options.checkpoint_every is None:
            checkpoint_due = time.perf_counter() > self._next_checkpoint
        else:
            checkpoint_due = options.checkpoint_every > 0 and now % options.checkpoint_every == 0
        if checkpoint_due and not self.finished:
            self.save()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """A failure comes in mid-step, where no checkpoint would be exact. The last one stays."""
        if error is None:
            self.save()
        elif isinstance(error, FAILURES):
            with suppress(*FAILURES):
                self._log_episodes(self.driver.run(0))  # those that ended before it

    def facts(self) -> Values:
        """The run's part of summary.json."""
        times = asdict(self.progress) | {"setup_seconds": self.setup_seconds}
        facts = {name: round(value, 3) for name, value in times.items() if name.endswith("seconds")}
        facts["episodes"] = self.progress.episodes
        if self.agent.steps < self.plan.run.steps:
            facts["reached_stop_at"] = True
        return facts | ({"resumed_from_step": self.first_step} if self.folder.resumed else {})

    def _log_episodes(self, episodes: np.ndarray) -> None:
        numbers = self.progress.episodes + np.arange(len(episodes))
        rows = np.column_stack([numbers, episodes]).tolist()
        self._log("episodes", rows)
        self.progress.episodes += len(episodes)
        if len(episodes):
            longest = int(episodes[:, 2].max())
            self.progress.longest_episode = max(self.progress.longest_episode, longest)
            self.status = f"return {episodes[:, 1].mean():.4g}"

    def _log_loss(self) -> None:
        agent, progress = self.agent, self.progress
        if updates := agent.updates - progress.logged_updates:
            mean_loss = (agent.total_loss - progress.logged_loss) / updates
            self._log("losses", [(agent.steps, agent.updates, mean_loss)])
            progress.logged_updates, progress.logged_loss = agent.updates, agent.total_loss

    def _log_evaluation(self) -> None:
        began = time.perf_counter()
        scores = self.plan.task.evaluate(self.agent, self.plan.run.eval_episodes)
        self._log("evaluations", [(self.agent.steps, *scores.values())])
        self.progress.last_score = scores["greedy_return"]
        self.progress.evaluation_seconds += time.perf_counter() - began

    def _log(self, name: str, rows: Sequence[Sequence[float]]) -> None:
        self.logs.append(name, rows)
        if self.tensorboard:
            self.tensorboard.add(name, rows)

    def save(self) -> None:
        began = time.perf_counter()
        run = {
            "config": full_config(self.plan),
            "files": self.plan.task.files,
            "progress": asdict(self.progress),
            "log_rows": self.logs.rows,
            "driver": self.driver.get_state(),
        }
        self.logs.sync()
        with writing(self.folder.checkpoint_path):
            checkpoint.write(self.folder.path, {"agent": self.agent.get_state(), "run": run})
        seconds = time.perf_counter() - began
        self.progress.checkpoint_seconds += seconds
        self._next_checkpoint = began + max(CHECKPOINT_SECONDS, TRAINING_PER_SAVING * seconds)

    def _restore(self, state: checkpoint.State) -> None:
        run = state["run"]
        self.agent.set_state(state["agent"])
        is_exact = self.driver.set_state(run["driver"])
        self.progress = Progress(**run["progress"])
        rows = log_rows_from_format_1(run) if state["format"] == 1 else run["log_rows"]
        self.logs.cut_back(self.agent.steps, rows)
        notice = f"resuming {self.folder.path} at step {self.agent.steps:,}"
        if not is_exact:
            notice += ", at an episode's start: the environment's state could not be rebuilt"
        tell(notice)
