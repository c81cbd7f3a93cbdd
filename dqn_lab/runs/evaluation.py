"""`--evaluate`: a saved agent goes through a runner with nothing left to train."""

from collections.abc import Iterator
from pathlib import Path

from agents import checkpoint
from agents.interfaces import Driver
from dqn_lab.errors import UsageError, reading, tell
from dqn_lab.runs.folder import RunFolder
from dqn_lab.runs.plan import no_effect
from dqn_lab.runs.run import Run, T
from dqn_lab.tasks.task import Values

ONLY_FOR_TRAINING = {
    "steps",
    "episodes",
    "eval_every",
    "stop_at",
    "checkpoint_every",
    "tensorboard",
}


class Evaluation(Run[T]):
    """The saved folder is only read. The summary and the pictures go into a new one."""

    def __init__(self, task_type: type[T], source: RunFolder, given: Values, out: Path | None):
        if "seeds" in source.read_config(task_type.name):
            raise UsageError(f"{source.path} holds several runs: name one of its seed folders")
        relevant = {name: given[name] for name in given.keys() - ONLY_FOR_TRAINING}
        changes = {"pictures": True} | relevant | {"tensorboard": False, "stop_at": None}
        super().__init__(source.saved_plan(task_type, changes), source)
        self._out, self._idle = out, sorted(given.keys() & ONLY_FOR_TRAINING)
        self._had_env, self.options.driver = self.options.driver == "python", "python"
        if not (self.options.final_episodes or given.keys() & {"eval_episodes", "final_episodes"}):
            self.options.final_episodes = self.task.eval_episodes[-1]  # The run was never scored.

    def _hold(self) -> None:
        pass

    def restore(self, driver: Driver) -> None:
        self.agent, state = driver.agent, checkpoint.read(self.folder.path)
        with reading(self.folder.checkpoint_path):
            self.agent.set_state(state["agent"])
            if not self._had_env:
                self.task.set_state(state["run"].get("task", []))
            elif not self._restore_environment(driver, state["run"]):
                tell("the environment does not repeat its saved episode: it may have changed")
        if self.options.pictures:
            self.read_logs()  # A damaged one is refused before a folder is made.
        self.folder = RunFolder.new(self._out, f"{self.task.title}-evaluation")
        for name in self._idle:
            tell(no_effect(name, "a run that trains, which --evaluate does not"))

    def chunks(self) -> Iterator[int]:
        self._end_training()
        yield from ()

    def _facts(self) -> Values:
        return {"evaluated": str(self.logs.folder)}
