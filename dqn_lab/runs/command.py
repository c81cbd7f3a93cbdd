"""What a runner's flags ask for."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from agents.plumbing.fields import whole
from dqn_lab.errors import UsageError, tell
from dqn_lab.runs.evaluation import Evaluation
from dqn_lab.runs.folder import RunFolder
from dqn_lab.runs.plan import Plan, make_plan
from dqn_lab.runs.run import Run
from dqn_lab.tasks.task import Task, Values

SEEDS = whole(1, 100_000)
SEEDS_TO_COMPARE = 5


@dataclass
class Command[T: Task]:
    """What to do. `given` holds the other flags, which describe the run itself."""

    task_type: type[T]
    given: Values
    out: Path | None = None
    resume: Path | None = None
    evaluate: Path | None = None
    export: Path | None = None
    seeds: int | None = None
    compare: bool = False
    scheduler: str | None = None
    explain: bool = False
    solve: bool = False

    def __post_init__(self) -> None:
        if self.solve and (self.resume or self.evaluate or self.seeds or self.explain):
            raise UsageError("--solve takes no --resume, --evaluate, --seeds or --explain")
        if self.evaluate and (self.resume or self.seeds or self.compare or self.explain):
            raise UsageError("--evaluate takes no --resume, --seeds, --compare or --explain")
        if self.resume:
            self._follow_saved_run(RunFolder.to_resume(self.resume, self.out))
        elif self.out:
            RunFolder(self.out).refuse_if_used()
        if self.compare and self.given.keys() & {"agent", "double"}:
            raise UsageError("--compare trains both learners, so it takes no --agent or --double")
        if self.compare:
            self.seeds = self.seeds or SEEDS_TO_COMPARE
        if self.seeds and self.explain:
            raise UsageError("--explain follows one run, so it takes no --seeds or --compare")
        if self.scheduler and not self.seeds:
            raise UsageError("--scheduler shares out several runs, so it needs --seeds")
        if self.export:
            self._check_export(self.export)

    def _check_export(self, path: Path) -> None:
        if self.seeds or self.solve:
            raise UsageError(
                "--export writes one trained policy, so it takes no --seeds or --solve"
            )
        if path.suffix != ".onnx" or path.is_dir():
            raise UsageError(f"--export takes a file whose name ends in .onnx, not {path}")
        if not (path.parent.is_dir() or path.parent == self.out):
            raise UsageError(f"--export: there is no folder {path.parent}")
        if not find_spec("tf2onnx"):
            raise UsageError("--export needs tf2onnx: pip install tf2onnx")

    def _follow_saved_run(self, folder: RunFolder) -> None:
        config = folder.read_config(self.task_type.name)
        seeds, compare = config.get("seeds"), bool(config.get("compare"))
        if seeds is not None and not SEEDS.accepts(seeds):
            raise UsageError(f"{folder.path / 'config.json'} is corrupt: seeds is {seeds!r}")
        if self.seeds not in (None, seeds):
            raise UsageError(f"--seeds {self.seeds} contradicts the saved run")
        if self.compare and not compare:
            raise UsageError("--compare contradicts the saved run, which has one learner")
        self.seeds, self.compare = seeds, compare

    def open_run(self) -> AbstractContextManager[Run[T]]:
        """A new run, or the one to resume or to evaluate."""
        run = self._make_run()
        run.export = self.export
        return run.opened()

    def _make_run(self) -> Run[T]:
        if self.evaluate:
            return Evaluation(self.task_type, RunFolder(self.evaluate), self.given, self.out)
        if self.resume:
            folder = RunFolder(self.resume, resumed=True)
            plan = folder.saved_plan(self.task_type, self.given)
        else:
            plan = make_plan(self.task_type, self.given)
            folder = self.create_folder(plan)
        return Run[T](plan, folder, self.explain)

    def create_folder(self, plan: Plan, **extra: object) -> RunFolder:
        folder = RunFolder.create(self.out, plan, **extra)
        for notice in plan.notices():
            tell(notice)
        return folder
