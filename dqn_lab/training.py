"""Training one run in its folder, and scoring a saved one."""

import time
from pathlib import Path
from shlex import quote
from typing import Any

from tqdm import tqdm

from agents import checkpoint
from dqn_lab.command import Command
from dqn_lab.errors import UsageError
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
    with folder.locked(), Interrupts() as interrupts:
        run = Run(plan, folder)
        agent, driver = run.agent, run.driver
        explain_at = explain_step(plan) if explain else None

        with tqdm(
            desc=plan.title,
            initial=agent.steps,
            total=plan.run.steps,
            unit=" steps",
            unit_scale=True,
            disable=quiet,
        ) as bar:
            while not (run.finished or interrupts):
                episodes = driver.run(run.next_stretch(explain_at))
                run.record(episodes)

                bar.set_postfix_str(run.status, refresh=False)
                bar.update(agent.steps - bar.n)
                if explain_at is not None and (agent.steps >= explain_at or run.finished):
                    bar.write(explain_update(plan, agent))
                    explain_at = None
        run.close()
        if not run.finished:
            raise KeyboardInterrupt(
                f"saved at step {agent.steps:,}; go on with --resume {quote(str(folder.path))}"
            )
        interrupts.release()
        summary = conclude(plan, agent, run.facts(), folder.path, folder)
    if not quiet:
        announce(plan, summary, folder)
    return summary


def evaluate_saved(command: Command) -> None:
    """Score and draw a trained agent. Its own folder is only read."""
    assert command.evaluate
    source = RunFolder(command.evaluate)
    if "seeds" in source.read_config():
        raise UsageError(f"{source.path} holds several runs: name one of its seed folders")
    plan = source.saved_plan(command.task_type, command.given)
    state = checkpoint.read(source.path)["agent"]
    folder = RunFolder.new(command.out, f"{plan.task.title}-evaluation")
    agent = make_agent(plan)
    agent.set_state(state)
    announce(
        plan, conclude(plan, agent, {"evaluated": str(source.path)}, source.path, folder), folder
    )


def conclude(plan: Plan, agent: Any, facts: Values, logs_in: Path, folder: RunFolder) -> Values:
    """The final evaluation, summary.json and the pictures."""
    began = time.perf_counter()
    scores = plan.task.summarize(agent, plan.run.final_episodes)
    summary = {"steps": agent.steps, "updates": agent.updates} | scores | facts
    if getattr(plan.settings, "distributional", False):
        summary["clipped_mass"] = agent.total_clipped / max(agent.updates, 1)
    summary["final_evaluation_seconds"] = round(time.perf_counter() - began, 3)
    folder.write_json("summary.json", summary)
    if plan.run.pictures:
        plan.task.draw(
            agent, f"{plan.title}, seed {plan.run.seed}", read_logs(logs_in), folder.path
        )
    return summary


def announce(plan: Plan, summary: Values, folder: RunFolder) -> None:
    print(plan.task.verdict(summary))
    if "clipped_mass" in summary:
        print(f"Target mass clipped at the ends of the support: {summary['clipped_mass']:.2%}")
    print(f"Run folder: {folder.path}")
