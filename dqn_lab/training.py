"""Training one run in its folder, and scoring a saved one."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agents import checkpoint
from agents.errors import Diverged
from agents.python_driver import PythonDriver
from dqn_lab.command import Command
from dqn_lab.errors import FAILURES, RunFailed, UsageError, describe, quote, reading, tell, writing
from dqn_lab.explain import explain_step, explain_update
from dqn_lab.interrupts import Interrupts
from dqn_lab.learner import make_agent
from dqn_lab.logs import Logs
from dqn_lab.plan import Plan, no_effect
from dqn_lab.run import Run
from dqn_lab.run_folder import RunFolder
from dqn_lab.task import Values

ONLY_FOR_TRAINING = {
    "steps", "episodes", "eval_every", "stop_at", "checkpoint_every", "tensorboard",
}  # fmt: skip


def train(plan: Plan, folder: RunFolder, explain: bool = False, quiet: bool = False) -> Values:
    """Train to the plan's budget, from the folder's checkpoint if it has one."""
    explain_at = explain_step(plan) if explain else None
    advice = nullcontext() if quiet else advice_to_resume(plan, folder)
    with folder.locked(), advice, closing(plan.task):
        with Interrupts() as interrupts, Run(plan, folder) as run, _bar(run, quiet) as bar:
            agent, driver = run.agent, run.driver
            while not (run.finished or interrupts):
                episodes = driver.run(run.next_stretch(explain_at))
                run.record(episodes)

                bar.set_postfix_str(run.status, refresh=False)
                bar.update(agent.steps - bar.n)
                if explain_at is not None and agent.steps >= explain_at and run.env_is_free:
                    bar.write(explain_update(plan, agent))
                    explain_at = None
        if not run.finished:
            raise KeyboardInterrupt(f"saved at step {agent.steps:,}")
        if explain_at is not None:  # the run ended before that step
            print(explain_update(plan, agent))
        summary = conclude(plan, agent, run.facts(), folder.path, folder)
    if not quiet:
        _name_idle_time_limit(plan, run.progress.longest_episode)
        announce(plan, summary, folder)
    return summary


def _name_idle_time_limit(plan: Plan, longest_episode: int) -> None:
    was_typed = plan.sources.get("time_limit") == "flag"
    if was_typed and 0 < longest_episode < plan.task.options.time_limit <= plan.run.steps:
        tell(f"--time-limit cut no training episode: the longest had {longest_episode:,} steps")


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
def advice_to_resume(plan: Plan, folder: RunFolder) -> Iterator[None]:
    code = [word for words in plan.task.code_to_name(plan.config()).values() for word in words]
    advice = "go on with " + " ".join(map(quote, [*code, "--resume", str(folder.path)]))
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
    relevant = {name: given[name] for name in given.keys() - ONLY_FOR_TRAINING}
    changes = {"pictures": True} | relevant | {"tensorboard": False, "stop_at": None}
    plan = source.saved_plan(command.task_type, changes)
    if not (plan.run.final_episodes or given.keys() & {"eval_episodes", "final_episodes"}):
        plan.run.final_episodes = plan.task.eval_episodes[-1]  # the run itself was never scored
    if plan.run.pictures:
        Logs(source.path, plan.task.score_names).read()  # a damaged one is refused first

    state, agent = checkpoint.read(source.path), make_agent(plan)
    with closing(plan.task):
        with reading(source.checkpoint_path):
            agent.set_state(state["agent"])
            if plan.run.driver == "python":  # this brings back the wrappers' state
                driver = PythonDriver(agent, plan.task.env, plan.run.seed)
                if not driver.set_state(state["run"]["driver"]):
                    tell("the environment does not repeat its saved episode: it may have changed")
        folder = RunFolder.new(command.out, f"{plan.task.title}-evaluation")
        for name in sorted(given.keys() & ONLY_FOR_TRAINING):
            tell(no_effect(name, "a run that trains, which --evaluate does not"))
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
        summary["support"] = agent.net.read_variables("z")["z"][[0, -1]].tolist()
    summary["final_evaluation_seconds"] = round(time.perf_counter() - began, 3)
    folder.write_json("summary.json", summary)
    if plan.run.pictures:
        title = f"{plan.title}, seed {plan.run.seed}"
        logs = Logs(logs_in, plan.task.score_names).read(agent.steps)
        with writing(folder.path):
            plan.task.draw(agent, title, logs, folder.path)
    return summary


def announce(plan: Plan, summary: Values, folder: RunFolder) -> None:
    print(plan.task.verdict(summary, plan.config()))
    if "clipped_mass" in summary:
        low, high = summary["support"]
        print(
            f"Support: {low:.4g} to {high:.4g}; target mass clipped: {summary['clipped_mass']:.2%}"
        )
    print(f"Run folder: {folder.path}")
