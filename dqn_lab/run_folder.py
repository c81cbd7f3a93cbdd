"""A run's folder: making it, locking it, and reading back what it was planned with."""

import json
import os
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
from dqn_lab.errors import UsageError, flag
from dqn_lab.options import CHANGEABLE
from dqn_lab.plan import Plan, make_plan
from dqn_lab.task import Files, Task, Values

LOCK = ".lock"
NOT_SETTINGS = {"format", "task", "versions", "seeds", "compare"}  # in config.json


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
    def create(cls, out: Path | None, plan: Plan, **extra: object) -> Self:
        """A new folder that holds enough for `--resume` to start the run."""
        folder = cls.new(out, f"{plan.task.title}-{plan.run.agent}")
        with folder.locked():
            folder.refuse_if_used()
            for name, text in plan.task.files.items():
                folder.write_text(name, text)
            folder.write_config(plan, **extra)
        return folder

    def refuse_if_used(self) -> None:
        if any(entry.name != LOCK for entry in self.path.iterdir()):
            raise UsageError(f"{self.path} is not empty: choose another --out, or use --resume")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process dies, however that happens."""
        from filelock import FileLock, Timeout  # slow to import

        try:
            held = FileLock(self.path / LOCK).acquire(blocking=False)
        except Timeout:
            raise UsageError(f"another process is using {self.path}") from None
        with held:
            yield

    def write_text(self, name: str, text: str) -> None:
        self.write_bytes(name, text.encode())

    def write_bytes(self, name: str, data: bytes) -> None:
        """The file is replaced whole or not at all."""
        partial = self.path / f".{name}.partial"
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path / name)
        finally:
            partial.unlink(missing_ok=True)

    def write_json(self, name: str, values: Values) -> None:
        lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
        self.write_text(name, "{\n" + ",\n".join(lines) + "\n}\n")

    def write_config(self, plan: Plan, **extra: object) -> None:
        self.write_json("config.json", full_config(plan) | extra)

    def read_config(self) -> Values:
        path = self.path / "config.json"
        try:
            config = json.loads(path.read_bytes())
            version = int(config["format"])
        except (FileNotFoundError, NotADirectoryError):
            raise UsageError(f"{self.path} is no run folder: it holds no config.json") from None
        except (ValueError, TypeError, KeyError):
            raise UsageError(f"{path} is cut short or corrupt") from None
        if version > checkpoint.FORMAT:
            raise UsageError(f"{path} has the newer format {version}: upgrade dqn-lab")
        return config

    def has_checkpoint(self) -> bool:
        return (self.path / checkpoint.NAME).exists()

    def saved_plan(self, task_type: type[Task], given: Values) -> Plan:
        """The saved run's plan, with those of the flags that may change."""
        config, files = self._saved_inputs(task_type)
        saved = {name: value for name, value in config.items() if name not in NOT_SETTINGS}
        task_type.check_trusted(saved, given)
        for name, value in given.items():
            if name not in CHANGEABLE and json.loads(json.dumps(value)) != saved.get(name):
                raise UsageError(
                    f"{flag(name)} {value} contradicts the saved run, which has {saved.get(name)}"
                )
        if "eval_episodes" in given:
            del saved["final_episodes"]
        return make_plan(task_type, saved | given, files)

    def _saved_inputs(self, task_type: type[Task]) -> tuple[Values, Files]:
        """The checkpoint's copies come first, since the weights belong to them."""
        config = self.read_config()
        if config.get("task") != task_type.name:
            raise UsageError(f"{self.path} belongs to run_{config.get('task')}.py")
        if self.has_checkpoint():
            run = checkpoint.read(self.path).get("run")
            if run is None:
                raise UsageError(f"{self.path} holds an agent alone, not a run: use DQN.load")
            return run["config"], run["files"]
        if (self.path / "episodes.csv").exists():
            raise UsageError(f"{self.path} has lost its {checkpoint.NAME}")
        return config, {
            name: (self.path / name).read_text("utf-8") for name in task_type.file_names
        }


def full_config(plan: Plan) -> Values:
    head = {"format": checkpoint.FORMAT, "task": plan.task.name}
    return head | plan.config() | {"versions": versions()}


@cache
def versions() -> dict[str, str]:
    names = ("tensorflow", "numpy", "gymnasium", "numba", "scipy")
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


def _claim(path: Path) -> bool:
    try:
        path.mkdir()
    except FileExistsError:
        return False
    return True
