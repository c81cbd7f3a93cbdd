"""A run, as its runner sees it: `restore`, then `chunks` and `record`, then `write_summary`.

Results do not depend on where the chunks of steps end, so their lengths may follow the clock.
"""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from tqdm import tqdm

import agents
from agents import checkpoint
from agents.interfaces import Driver
from agents.plumbing import transfer
from agents.plumbing.errors import Diverged
from agents.plumbing.replayable import restore
from dqn_lab.errors import FAILURES, advice_to_resume, reading, tell, writing
from dqn_lab.runs.best import Best
from dqn_lab.runs.folder import RunFolder, full_config
from dqn_lab.runs.interrupts import noting_interrupts
from dqn_lab.runs.logs import Logs
from dqn_lab.runs.plan import Plan
from dqn_lab.runs.recorder import Recorder
from dqn_lab.tasks.task import Task, Values

CHUNK_SECONDS = 0.25  # between updates of the progress bar, and checks for Ctrl-C
CHECKPOINT_SECONDS = 30
TRAINING_PER_SAVING = 100  # By default, checkpoints take no more than a hundredth of the time.


class Run[T: Task]:
    export: Path | None = None  # where the policy goes in the end

    def __init__(self, plan: Plan, folder: RunFolder, explain: bool = False, quiet: bool = False):
        self.plan, self.folder, self._explain, self._quiet = plan, folder, explain, quiet
        self.task, self.options, self.seed = cast(T, plan.task), plan.run, plan.run.seed
        self.title = f"{plan.title}, seed {self.seed}"
        self.logs = Logs(folder.path, plan.task.score_names)
        self._began, self._training = time.perf_counter(), ExitStack()
        self.summary: Values = {}

    @contextmanager
    def opened(self) -> Iterator[Self]:
        """Afterwards the result is printed."""
        with ExitStack() as self._held, closing(self.task), self._training:
            self._hold()
            yield self
        if not self._quiet:
            print(self.task.verdict(self.summary, self.plan.config()))
            if "support" in self.summary:
                (low, high), clipped = self.summary["support"], self.summary["clipped_mass"]
                print(f"Support: {low:.4g} to {high:.4g}; target mass clipped: {clipped:.2%}")
            if self.export:
                print(f"Policy: {self.export}")
            print(f"Run folder: {self.folder.path}")

    def _hold(self) -> None:
        """Lock the folder, and keep Ctrl-C for the end of a chunk, where saving is exact."""
        self._held.enter_context(self.folder.locked())
        if not self._quiet:
            self._held.enter_context(advice_to_resume(self.plan.code_to_name(), self.folder.path))
        self._interrupts = self._training.enter_context(noting_interrupts(hold_back=True))

    def restore(self, driver: Driver) -> None:
        """Go back to the folder's checkpoint, if it has one."""
        self.driver, self.agent, self.options.driver = driver, driver.agent, driver.name
        self.best = Best(self.plan, self.agent, self.folder.path)
        self.recorder = Recorder(self.plan, driver, self.logs, self.best)
        if self.folder.checkpoint_path.exists():
            with reading(self.folder.checkpoint_path):
                state = checkpoint.read(self.folder.path)
                self.agent.set_state(state["agent"])
                is_exact = self._restore_environment(driver, state["run"])
                self.recorder.set_state(state["run"], state["format"])
            inexact = ", at an episode's start: the environment's state could not be rebuilt"
            tell(
                f"resuming {self.folder.path} at step {self.agent.steps:,}"
                + inexact * (not is_exact)
            )
        elif source := self.options.init_from:
            with reading(Path(source)):
                transfer.begin_from(self.agent, checkpoint.read(source)["agent"])
        self._first_step = self.agent.steps
        self._save()
        self.folder.write_config(self.plan)
        if not self.recorder.finished:
            self.folder.remove_results()
        elif self.agent.steps < self.options.steps:
            tell(f"{self.folder.path} has reached --stop-at, and trains on only with a higher one")
        self.recorder.begin()
        self._training.push(self._keep_last_episodes)
        self._setup_seconds = time.perf_counter() - self._began

    def _restore_environment(self, driver: Driver, saved: Values) -> bool:
        return restore(driver, saved["driver"], partial(self.task.set_state, saved.get("task", [])))

    def chunks(self) -> Iterator[int]:
        """Counts of steps that add up to the budget. Each ends where something is due."""
        agent, recorder, plan = self.agent, self.recorder, self.plan
        to_explain = plan.learner.step_to_explain(plan.settings, self.options.steps)
        self._longest_chunk = 16
        with self._progress_bar() as self._bar:
            while not (recorder.finished or self._interrupts):
                self._chunk_began = time.perf_counter(), agent.steps
                stops = (self.options.checkpoint_every, self._explain and to_explain)
                yield min(recorder.steps_until_due(*stops), self._longest_chunk)
                if self._explain and agent.steps >= to_explain and recorder.env_is_free:
                    self._print_an_update()
        self._save()
        self._end_training()
        if not recorder.finished:
            raise KeyboardInterrupt(f"saved at step {agent.steps:,}")
        if self._explain:  # The run has ended before that step.
            self._print_an_update()
        if not self._quiet:
            recorder.name_idle_time_limit()

    def record(self, episodes: np.ndarray) -> None:
        """Log the chunk's episodes, and evaluate and save if it is time."""
        (began, first_step), now = self._chunk_began, self.agent.steps
        seconds = time.perf_counter() - began
        fitting = (now - first_step) * CHUNK_SECONDS / seconds
        self._longest_chunk = int(np.clip(fitting, 1, 4 * self._longest_chunk))
        self.recorder.record(episodes, seconds)

        every = self.options.checkpoint_every
        is_due = (
            time.perf_counter() > self._next_save if every is None else every and not now % every
        )
        if is_due and not self.recorder.finished:
            self._save()
        if len(episodes):
            self._bar.set_postfix_str(f"return {episodes[:, 1].mean():.4g}", refresh=False)
        self._bar.update(now - self._bar.n)

    def write_summary(self, scores: Values) -> None:
        if not all(math.isfinite(score) for score in scores.values() if isinstance(score, float)):
            raise Diverged  # in the very last update, so that no loss showed it
        agent, facts = self.agent, self._facts(scores)
        self.summary = {"steps": agent.steps, "updates": agent.updates} | scores | facts
        seconds = round(time.perf_counter() - self._training_ended, 3)
        self.summary |= agent.facts() | {"final_evaluation_seconds": seconds}
        self.folder.write_json("summary.json", self.summary)
        if self.export:
            with writing(self.export):
                agents.export_onnx(agent, self.export, **self.task.facts_for_export())

    @property
    def report(self) -> Path:
        return self.folder.report_path(self.options.picture_format)

    def read_logs(self) -> dict[str, Any]:
        return self.logs.read(self.agent.steps)

    def _facts(self, scores: Values) -> Values:
        facts = self.best.summary(scores["greedy_return"]) | self.recorder.facts()
        facts |= {"setup_seconds": round(self._setup_seconds, 3)}
        return facts | ({"resumed_from_step": self._first_step} if self.folder.resumed else {})

    def _end_training(self) -> None:
        self._training.close()
        self._training_ended = time.perf_counter()

    def _keep_last_episodes(self, _: object, error: BaseException | None, __: object) -> None:
        """A failure comes in mid-step, where no checkpoint would be exact. The last one stays."""
        if isinstance(error, FAILURES):
            with suppress(*FAILURES):
                self.best.save()
                self.recorder.log_episodes(self.driver.run(0))

    def _print_an_update(self) -> None:
        """It is undone afterwards."""
        agent, self._explain = self.agent, False
        before, heading = (
            deepcopy(agent.get_state()),
            f"{self.plan.title}, after {agent.steps:,} steps",
        )
        lines = self.plan.learner.explain(agent, self.task, self.seed)
        agent.set_state(before)
        tqdm.write("\n".join([f"Inside {heading}", *lines, ""]))

    def _save(self) -> None:
        began = time.perf_counter()
        run = {"config": full_config(self.plan), "files": self.task.files}
        run |= self.recorder.get_state() | {"driver": self.driver.get_state()}
        run["task"] = self.task.get_state()
        self.logs.sync()
        self.best.save()
        with writing(self.folder.checkpoint_path):
            checkpoint.write(self.folder.path, {"agent": self.agent.get_state(), "run": run})
        seconds = time.perf_counter() - began
        self.recorder.progress.checkpoint_seconds += seconds
        self._next_save = began + max(CHECKPOINT_SECONDS, TRAINING_PER_SAVING * seconds)

    def _progress_bar(self) -> tqdm:
        tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which a stopped worker leaks.
        return tqdm(
            desc=self.plan.title,
            initial=self.agent.steps,
            total=self.options.steps,
            unit=" steps",
            unit_scale=True,
            mininterval=0.1 if sys.stderr.isatty() else 5,  # A log file needs fewer.
            disable=self._quiet,
        )
