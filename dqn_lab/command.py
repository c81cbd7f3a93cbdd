"""What the three runners share: their flags, and what those ask for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents.fields import whole
from agents.threads import use_one_thread
from dqn_lab.errors import UsageError, tell
from dqn_lab.flags import Parser, reader
from dqn_lab.options import RunOptions
from dqn_lab.plan import Plan, make_plan
from dqn_lab.run_folder import RunFolder
from dqn_lab.task import Task, Values, names_of

SEEDS = whole(1, 100_000)
SEEDS_TO_COMPARE = 5


@dataclass
class Command:
    """What to do. `given` holds the other flags, which describe the run itself."""

    task_type: type[Task]
    given: Values
    out: Path | None = None
    resume: Path | None = None
    evaluate: Path | None = None
    seeds: int | None = None
    compare: bool = False
    scheduler: str | None = None
    explain: bool = False

    def __post_init__(self) -> None:
        if self.evaluate and (self.resume or self.seeds or self.compare or self.explain):
            raise UsageError("--evaluate takes no --resume, --seeds, --compare or --explain")
        if self.resume:
            self._follow_saved_run(RunFolder(self.resume))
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

    def _follow_saved_run(self, folder: RunFolder) -> None:
        if self.out and self.out.resolve() != folder.path.resolve():
            raise UsageError("--resume goes on in its own folder, so it takes no --out")
        config = folder.read_config()
        folder.refuse_links()
        seeds, compare = config.get("seeds"), bool(config.get("compare"))
        if seeds is not None and not SEEDS.accepts(seeds):
            raise UsageError(f"{folder.path / 'config.json'} is corrupt: seeds is {seeds!r}")
        if self.seeds not in (None, seeds):
            raise UsageError(f"--seeds {self.seeds} contradicts the saved run")
        if self.compare and not compare:
            raise UsageError("--compare contradicts the saved run, which has one learner")
        self.seeds, self.compare = seeds, compare

    def open_run(self) -> tuple[Plan, RunFolder]:
        """The run to train: a new one, or the one to resume."""
        if self.resume:
            folder = RunFolder(self.resume, resumed=True)
            return folder.saved_plan(self.task_type, self.given), folder
        plan = make_plan(self.task_type, self.given)
        return plan, self.create_folder(plan)

    def create_folder(self, plan: Plan, **extra: object) -> RunFolder:
        folder = RunFolder.create(self.out, plan, **extra)
        for notice in plan.notices():
            tell(notice)
        return folder


def make_parser(
    description: str | None, task_type: type[Task], *settings_types: Any, skip: tuple[str, ...] = ()
) -> Parser:
    parser = Parser(description)
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="the run folder (a new one under runs/)")
    add("--resume", type=Path, metavar="DIR", help="go on with a saved run")
    add(
        "--evaluate", type=Path, metavar="DIR", help="score and draw a saved run, into a new folder"
    )
    add(
        "--seeds",
        type=reader(SEEDS),
        metavar="N",
        help="train N seeds from --seed on, on all cores",
    )
    add("--scheduler", metavar="ADDRESS", help="send the seeds to a Dask cluster")
    add("--explain", action="store_true", help="also print one update, number by number")
    parser.add_options("the run", RunOptions, skip)
    parser.add_options("the task", task_type.options_type, skip)
    for settings_type, title in zip(settings_types, ("learning", "tables"), strict=False):
        parser.add_options(title, settings_type)
    return parser


def read_command(task_type: type[Task], flags: Values) -> Command:
    use_one_thread()
    names = flags.keys() & names_of(Command)
    given = {name: value for name, value in flags.items() if name not in names}
    return Command(task_type, given, **{name: flags[name] for name in names})
