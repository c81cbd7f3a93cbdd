"""A run's folder: making it, locking it, and reading back what it was planned with."""

import json
import platform
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Self

from agents import checkpoint
from dqn_lab.errors import UsageError, flag, reading, writing
from dqn_lab.lazy import filelock
from dqn_lab.runs.migration import config_from_format_1, config_from_format_2, settings_from
from dqn_lab.runs.options import CHANGEABLE, PICTURE_FORMATS
from dqn_lab.runs.plan import Plan, make_plan
from dqn_lab.tasks.task import Files, Task, Values

LOCK = ".lock"
LEFTOVER = re.compile(r"\.lock|\..*partial")  # all that a kill leaves of a run not yet begun
NOT_SETTINGS = {"format", "task", "versions", "seeds", "compare"}  # in config.json
RESULTS: tuple[str, ...] = ("summary.json", "results.csv", "policy.gif", "learning.gif")
RESULTS += tuple(f"report.{kind}" for kind in PICTURE_FORMATS)
FOLLOW_THE_BUDGET = ("steps", "horizon", "eval_every")  # where they were derived from it
TENSORFLOWS = ("tensorflow", "tensorflow-cpu", "tf-nightly")


class RunFolder:
    def __init__(self, path: Path, resumed: bool = False) -> None:
        self.path, self.resumed = path, resumed

    @classmethod
    def new(cls, out: Path | None, name: str) -> Self:
        """`out`, which must be empty, or else a fresh folder under runs/."""
        stem = re.sub(r"[^\w-]+", "-", name)[:80] + time.strftime("-%Y%m%d-%H%M%S")
        try:
            if out:
                out.mkdir(parents=True, exist_ok=True)
                cls(out).refuse_if_used()
                return cls(out)
            Path("runs").mkdir(exist_ok=True)
            attempts = (Path("runs", stem + f"-{n}" * (n > 1)) for n in count(1))
            return cls(next(path for path in attempts if _claim(path)))
        except OSError as error:
            raise UsageError(f"cannot make the folder {out or 'runs'}: {error.strerror}") from error

    @classmethod
    def to_resume(cls, path: Path, out: Path | None) -> Self:
        if out and out.resolve() != path.resolve():
            raise UsageError("--resume goes on in its own folder, so it takes no --out")
        for entry in path.rglob("*"):
            if entry.is_symlink():  # Writing to it would change a file outside the folder.
                raise UsageError(f"{entry} is a link, and a run writes only inside its own folder")
        return cls(path, resumed=True)

    @classmethod
    def create(cls, out: Path | None, plan: Plan, **extra: object) -> Self:
        """A new folder that holds enough for `--resume` to start the run."""
        learner = "compare" if extra.get("compare") else plan.run.agent
        folder = cls.new(out, f"{plan.task.title}-{learner}")
        with folder.locked():
            folder.refuse_if_used()
            try:
                folder.begin(plan, **extra)
            except BaseException:  # half a folder would suit neither --resume nor --out
                if not (folder.path / "config.json").exists():
                    for name in plan.task.files:
                        (folder.path / name).unlink(missing_ok=True)
                raise
        return folder

    def begin(self, plan: Plan, **extra: object) -> None:
        """config.json comes last, so that a folder which has it has everything."""
        self.path.mkdir(parents=True, exist_ok=True)
        for name, text in plan.task.files.items():
            self.write_text(name, text)
        self.write_config(plan, **extra)

    def remove_results(self) -> None:
        """They no longer describe a run that goes on."""
        for name in RESULTS:
            (self.path / name).unlink(missing_ok=True)

    def refuse_if_used(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise UsageError(f"{self.path} is a file, and --out takes a folder")
        if any(not LEFTOVER.fullmatch(entry.name) for entry in self.path.iterdir()):
            raise UsageError(f"{self.path} is not empty: choose another --out, or use --resume")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process dies, however that happens."""
        try:
            held = filelock.FileLock(self.path / LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise UsageError(f"another process is using {self.path}") from None
        with held:
            yield

    def write_text(self, name: str, text: str) -> None:
        self.write_bytes(name, text.encode())

    def write_bytes(self, name: str, data: bytes) -> None:
        with writing(self.path / name), checkpoint.replacing(self.path / name) as file:
            file.write(data)

    def write_json(self, name: str, values: Values) -> None:
        lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
        self.write_text(name, "{\n" + ",\n".join(lines) + "\n}\n")

    def write_config(self, plan: Plan, **extra: object) -> None:
        self.write_json("config.json", full_config(plan) | extra)

    def read_config(self, task: str) -> Values:
        path = self.path / "config.json"
        try:
            config = json.loads(path.read_bytes())
            version = int(config["format"])
        except FileNotFoundError, NotADirectoryError:
            raise UsageError(f"{self.path} is no run folder: it holds no config.json") from None
        except ValueError, TypeError, KeyError, OverflowError, RecursionError:
            raise UsageError(f"{path} is cut short or corrupt") from None
        if version > checkpoint.FORMAT:
            raise UsageError(f"{path} has the newer format {version}: upgrade dqn-lab")
        if config.get("task") != task:
            raise UsageError(f"{self.path} belongs to run_{config.get('task')}.py")
        return config

    @property
    def checkpoint_path(self) -> Path:
        return self.path / checkpoint.NAME

    def report_path(self, picture_format: str) -> Path:
        return self.path / f"report.{picture_format}"

    def saved_plan(self, task_type: type[Task], given: Values) -> Plan:
        """The saved run's plan, with those of the flags that may change."""
        saved, files, steps_done = self.saved_inputs(task_type)
        with reading(self.path):
            plan = continued_plan(task_type, given, files, saved)
        refuse_lower_total(plan, steps_done, self.path)
        return plan

    def saved_inputs(self, task_type: type[Task]) -> tuple[Values, Files, int]:
        """The settings, the files and the steps done.

        The checkpoint's copies come first, since the weights belong to them.
        """
        config = self.read_config(task_type.name)
        if not self.checkpoint_path.exists():
            if (self.path / "episodes.csv").exists():
                raise UsageError(f"{self.path} has lost its {checkpoint.NAME}")
            with reading(self.path):
                files = {n: (self.path / n).read_text("utf-8") for n in task_type.file_names}
                return settings_in(config), files, 0
        state = checkpoint.read(self.path)
        if "run" not in state:
            raise UsageError(f"{self.path} holds an agent alone, not a run: use DQN.load")
        with reading(self.checkpoint_path):
            files = {name: state["run"]["files"][name] for name in task_type.file_names}
            return settings_in(state["run"]["config"]), files, int(state["agent"]["steps"])


def continued_plan(task_type: type[Task], given: Values, files: Files, saved: Values) -> Plan:
    refuse_contradictions(task_type, saved, given, CHANGEABLE)
    changes = {name: value for name, value in given.items() if name in CHANGEABLE}
    outdated = {name for name in FOLLOW_THE_BUDGET if saved["sources"].get(name) == "derived"}
    if "eval_episodes" in given and "final_episodes" not in given:
        outdated.add("final_episodes")
    kept = {name: value for name, value in saved.items() if name not in outdated}
    return make_plan(task_type, changes, files, kept)


def refuse_contradictions(
    task_type: type[Task], saved: Values, given: Values, changeable: set[str]
) -> None:
    """Code that a saved run names must be named again, and other flags must agree with it."""
    for name, words in task_type.code_to_name(saved).items():
        if name not in given:
            raise UsageError(
                f"the saved run has {' '.join(words)}, which runs code of that name: "
                "if you trust it, give it again"
            )
    for name in given.keys() - changeable:
        ours, theirs = json.dumps(given[name]), json.dumps(saved.get(name))
        lacks_version = name == "env_id" and re.sub(r'-v\d+"$', '"', theirs) == ours
        if json.loads(ours) != saved.get(name) and not lacks_version:
            raise UsageError(
                f"{flag(name)} contradicts the saved run, which has {theirs}, not {ours}"
            )


def refuse_lower_total(plan: Plan, steps_done: int, path: Path) -> None:
    if plan.run.steps < steps_done:
        raise UsageError(
            f"{path} has done {steps_done:,} steps, "
            f"which is past the new total of {plan.run.steps:,}: give a total of at least that"
        )


def settings_in(config: Values) -> Values:
    if config["format"] == 1:
        config = config_from_format_1(config)
    if config["format"] == 2:
        config = config_from_format_2(config)
    config = settings_from(config["format"], config)
    return {name: value for name, value in config.items() if name not in NOT_SETTINGS}


def full_config(plan: Plan) -> Values:
    head = {"format": checkpoint.FORMAT, "task": plan.task.name}
    return head | plan.config() | {"sources": plan.sources, "versions": versions()}


@cache
def versions() -> dict[str, str]:
    names = (*TENSORFLOWS, "numpy", "gymnasium", "numba", "scipy")
    found = {name: each.version for name in names for each in metadata.distributions(name=name)}
    return {"python": platform.python_version()} | found


def _claim(path: Path) -> bool:
    try:
        path.mkdir()
    except FileExistsError:
        return False
    return True
