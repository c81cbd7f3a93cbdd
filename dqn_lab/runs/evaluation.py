"""`--evaluate`: a saved agent goes through a runner with nothing left to train."""

from collections.abc import Iterator
from pathlib import Path

from agents import checkpoint
from agents.interfaces import Driver
from agents.tabular_settings import TABULAR_VARIANTS
from dqn_lab.errors import UsageError, reading, tell
from dqn_lab.runs.folder import RunFolder, continued_plan, settings_in
from dqn_lab.runs.plan import Plan, make_plan, no_effect
from dqn_lab.runs.run import Run
from dqn_lab.runs.saved_agent import SavedAgent
from dqn_lab.tasks.task import Task, Values

ONLY_FOR_TRAINING = {
    "init_from",
    "steps",
    "episodes",
    "eval_every",
    "stop_at",
    "checkpoint_every",
    "tensorboard",
}


class Evaluation[T: Task](Run[T]):
    """The saved folder is only read. The summary and the pictures go into a new one."""

    def __init__(self, task_type: type[T], source: RunFolder, given: Values, out: Path | None):
        is_run = (source.path / "config.json").exists() or not source.checkpoint_path.exists()
        if is_run and "seeds" in source.read_config(task_type.name):
            raise UsageError(f"{source.path} holds several runs: name one of its seed folders")
        relevant = {name: given[name] for name in given.keys() - ONLY_FOR_TRAINING}
        changes = {"pictures": True} | relevant | {"tensorboard": False, "stop_at": None}
        if is_run:
            plan = source.saved_plan(task_type, changes)
        else:
            plan = _plan_for(SavedAgent(source.path), task_type, changes)
        super().__init__(plan, source)
        self._out, self._idle = out, sorted(given.keys() & ONLY_FOR_TRAINING)
        self.options.driver = "python"
        if hasattr(self.task.options, "envs"):
            self.task.options.envs = 1
        if not (self.options.final_episodes or given.keys() & {"eval_episodes", "final_episodes"}):
            self.options.final_episodes = self.task.eval_episodes[-1]  # The run was never scored.

    def _hold(self) -> None:
        pass

    def restore(self, driver: Driver) -> None:
        self.agent, state = driver.agent, checkpoint.read(self.folder.path)
        with reading(self.folder.checkpoint_path):
            self.agent.set_state(state["agent"])
            saved = state.get("run") or state.get("origin") or {}
            self._trained_steps = saved.get("step", self.agent.steps)
            if "rng_before_reset" not in saved.get(
                "driver", {}
            ):  # It has no episode to play again.
                self.task.set_state(saved.get("task", []))
            elif not self._restore_environment(driver, saved):
                tell("the environment does not repeat its saved episode: it may have changed")
        if self.options.pictures:
            self.read_logs()  # A damaged one is refused before a folder is made.
        self.folder = RunFolder.new(self._out, f"{self.task.title}-evaluation")
        for name in self._idle:
            tell(no_effect(name, "a run that trains, which --evaluate does not"))

    def chunks(self) -> Iterator[int]:
        self._end_training()
        yield from ()

    def _facts(self, scores: Values) -> Values:
        return {"steps": self._trained_steps, "evaluated": str(self.logs.folder)}


def _plan_for(saved: SavedAgent, task_type: type[Task], given: Values) -> Plan:
    """best/ knows its run's settings. Of what `agent.save` wrote, the flags name the task."""
    with reading(saved.folder):
        if not saved.run:
            saved.check_kind(given.get("agent", saved.name) in TABULAR_VARIANTS)
            known = saved.settings | saved.inherited(task_type, {})
            plan = make_plan(task_type, given, {}, known)
        elif (runner := saved.run["config"]["task"]) != task_type.name:
            raise UsageError(f"{saved.folder} belongs to run_{runner}.py")
        else:
            settings = settings_in(saved.run["config"])
            plan = continued_plan(task_type, given, saved.run["files"], settings)
    saved.check_fit(plan.settings, plan.encoder)
    return plan
