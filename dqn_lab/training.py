"""Training one run in its folder, and scoring a saved one."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import Any

from tqdm import tqdm

from agents import checkpoint
from agents.errors import Diverged
from dqn_lab.command import Command
from dqn_lab.errors import FAILURES, RunFailed, UsageError, describe, reading, writing
from dqn_lab.explain import explain_step, explain_update
from dqn_lab.interrupts import Interrupts
from dqn_lab.learner import make_agent
from dqn_lab.logs import read_logs
from dqn_lab.plan import Plan
from dqn_lab.run import Run
from dqn_lab.run_folder import RunFolder
from dqn_lab.task import Values


def train(plan: Plan, folder: RunFolder, explain: bool = False, quiet: bool = False) -> Values:
    """Train to the plan's budget, from the folder's checkpoint if it has one."""
    explain_at = explain_step(plan) if explain else None
    with folder.locked(), advice_to_resume(folder):
        with Interrupts() as interrupts, Run(plan, folder) as run, _bar(run, quiet) as bar:
            agent, driver = run.agent, run.driver
            while not (run.finished or interrupts):
                episodes = driver.run(run.next_stretch(explain_at))
                run.record(episodes)

                bar.set_postfix_str(run.status, refresh=False)
                bar.update(agent.steps - bar.n)
                if explain_at is not None and agent.steps >= explain_at:
                    bar.write(explain_update(plan, agent))
                    explain_at = None
        if not run.finished:
            raise KeyboardInterrupt(f"saved at step {agent.steps:,}")
        if explain_at is not None:  # the run ended before that step
            print(explain_update(plan, agent))
        summary = conclude(plan, agent, run.facts(), folder.path, folder)
    if not quiet:
        announce(plan, summary, folder)
    return summary


def _bar(run: Run, quiet: bool) -> tqdm:
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a stopped worker would leak
    return tqdm(
        desc=run.plan.title,
        initial=run.agent.steps,
        total=run.plan.run.steps,
        unit=" steps",
        unit_scale=True,
        mininterval=0.1 if sys.stderr.isatty() else 5,  # a log file needs fewer
        disable=quiet,
    )


@contextmanager
def advice_to_resume(folder: RunFolder) -> Iterator[None]:
    advice = f"go on with --resume {quote(str(folder.path))}"
    try:
        yield
    except KeyboardInterrupt as interrupt:
        raise KeyboardInterrupt("; ".join([*interrupt.args, advice])) from None
    except Diverged:  # it would only diverge again
        raise
    except FAILURES as error:
        raise RunFailed(f"{describe(error)}; once that is put right, {advice}") from error


def evaluate_saved(command: Command) -> None:
    """Score and draw a trained agent. Its own folder is only read."""
    assert command.evaluate
    source, given = RunFolder(command.evaluate), command.given
    if "seeds" in source.read_config():
        raise UsageError(f"{source.path} holds several runs: name one of its seed folders")
    plan = source.saved_plan(command.task_type, {"pictures": True} | given | {"tensorboard": False})
    if not (plan.run.final_episodes or given.keys() & {"eval_episodes", "final_episodes"}):
        plan.run.final_episodes = plan.task.eval_episodes[-1]  # the run itself was never scored

    state, agent = checkpoint.read(source.path), make_agent(plan)
    with reading(source.checkpoint_path):
        agent.set_state(state["agent"])
    folder = RunFolder.new(command.out, f"{plan.task.title}-evaluation")
    summary = conclude(plan, agent, {"evaluated": str(source.path)}, source.path, folder)
    announce(plan, summary, folder)


def conclude(plan: Plan, agent: Any, facts: Values, logs_in: Path, folder: RunFolder) -> Values:
    """The final evaluation, summary.json and the pictures."""
    began = time.perf_counter()
    scores = plan.task.summarize(agent, plan.run.final_episodes)
    if not all(math.isfinite(score) for score in scores.values() if isinstance(score, float)):
        raise Diverged  # in the very last update, so that no loss showed it
    summary = {"steps": agent.steps, "updates": agent.updates} | scores | facts
    if getattr(plan.settings, "distributional", False):
        summary["clipped_mass"] = agent.total_clipped / max(agent.updates, 1)
    summary["final_evaluation_seconds"] = round(time.perf_counter() - began, 3)
    folder.write_json("summary.json", summary)
    if plan.run.pictures:
        title, logs = f"{plan.title}, seed {plan.run.seed}", read_logs(logs_in, agent.steps)
        with writing(folder.path):
            plan.task.draw(agent, title, logs, folder.path)
    return summary


def announce(plan: Plan, summary: Values, folder: RunFolder) -> None:
    print(plan.task.verdict(summary))
    if "clipped_mass" in summary:
        print(f"Target mass clipped at the ends of the support: {summary['clipped_mass']:.2%}")
    print(f"Run folder: {folder.path}")
