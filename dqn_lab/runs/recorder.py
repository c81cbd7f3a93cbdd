"""What is logged while a run trains, and when."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from agents.interfaces import Driver
from dqn_lab.errors import tell
from dqn_lab.runs.best import Best
from dqn_lab.runs.logs import Logs
from dqn_lab.runs.migration import log_rows_from_format_1
from dqn_lab.runs.plan import Plan
from dqn_lab.runs.tensorboard_log import TensorBoardLog
from dqn_lab.tasks.task import Values

LOSS_ROWS = 50  # over the horizon; each one costs the fused driver a call


@dataclass
class Progress:
    episodes: int = 0
    logged_updates: int = 0  # at the last row of losses.csv
    logged_loss: float = 0.0
    longest_episode: int = 0
    last_score: float | None = None
    evaluation_due: bool = False
    training_seconds: float = 0.0
    evaluation_seconds: float = 0.0
    checkpoint_seconds: float = 0.0


class Recorder:
    def __init__(self, plan: Plan, driver: Driver, logs: Logs, best: Best) -> None:
        self.plan, self.options, self.driver, self.agent = plan, plan.run, driver, driver.agent
        self.logs, self.best, self.progress = logs, best, Progress()
        self._loss_every = max(plan.settings.horizon // LOSS_ROWS, 100)
        self._eval_every = plan.run.eval_every if plan.run.eval_episodes else 0

    def begin(self) -> None:
        self._tensorboard = (
            TensorBoardLog(self.logs, self.agent) if self.options.tensorboard else None
        )
        self.log_episodes(np.empty((0, 3)))

    @property
    def finished(self) -> bool:
        score, enough = self.progress.last_score, self.options.stop_at
        good_enough = score is not None and enough is not None and score >= enough
        return good_enough or self.agent.steps >= self.options.steps

    @property
    def env_is_free(self) -> bool:
        """Whether playing in the environment now would leave training undisturbed."""
        return not (self.driver.in_mid_episode and self.plan.task.has_one_simulator())

    def steps_until_due(self, *other_periods: int | None) -> int:
        periods, now = (self._loss_every, self._eval_every, *other_periods), self.agent.steps
        waits = [period - now % period for period in periods if period]
        return 1 if self.progress.evaluation_due else min(*waits, self.options.steps - now)

    def record(self, episodes: np.ndarray, seconds: float) -> None:
        agent, progress = self.agent, self.progress
        progress.training_seconds += seconds
        self.log_episodes(episodes)
        updates = agent.updates - progress.logged_updates
        if updates and agent.steps % self._loss_every == 0:
            mean_loss = (agent.total_loss - progress.logged_loss) / updates
            self._log("losses", [(agent.steps, agent.updates, mean_loss)])
            progress.logged_updates, progress.logged_loss = agent.updates, agent.total_loss
        progress.evaluation_due |= bool(self._eval_every) and agent.steps % self._eval_every == 0
        if progress.evaluation_due and self.env_is_free:
            began = time.perf_counter()
            scores = self.plan.task.evaluate(agent, self.options.eval_episodes)
            self._log("evaluations", [(agent.steps, *scores.values())])
            progress.evaluation_due, progress.last_score = False, scores["greedy_return"]
            self.best.offer(scores["greedy_return"])
            progress.evaluation_seconds += time.perf_counter() - began

    def log_episodes(self, episodes: np.ndarray) -> None:
        progress = self.progress
        numbers = progress.episodes + np.arange(len(episodes))
        self._log("episodes", np.column_stack([numbers, episodes]).tolist())
        progress.episodes += len(episodes)
        progress.longest_episode = int(episodes[:, 2].max(initial=progress.longest_episode))

    def _log(self, name: str, rows: Sequence[Sequence[float]]) -> None:
        self.logs.append(name, rows)
        if self._tensorboard:
            self._tensorboard.add(name, rows)

    def name_idle_time_limit(self) -> None:
        was_typed, longest = (
            self.plan.sources.get("time_limit") == "flag",
            self.progress.longest_episode,
        )
        if was_typed and 0 < longest < self.plan.task.options.time_limit <= self.options.steps:
            tell(f"--time-limit cut no training episode: the longest had {longest:,} steps")

    def facts(self) -> Values:
        """Its part of summary.json."""
        progress = asdict(self.progress)
        facts = {name: round(progress[name], 3) for name in progress if name.endswith("seconds")}
        stopped = {"reached_stop_at": True} if self.agent.steps < self.options.steps else {}
        return facts | {"episodes": self.progress.episodes} | stopped

    def get_state(self) -> Values:
        return {"progress": asdict(self.progress), "log_rows": self.logs.rows}

    def set_state(self, state: Values, version: int) -> None:
        self.progress = Progress(**state["progress"])
        self.progress.evaluation_due &= bool(self._eval_every)
        rows = log_rows_from_format_1(state) if version == 1 else state["log_rows"]
        self.logs.cut_back(self.agent.steps, rows)
