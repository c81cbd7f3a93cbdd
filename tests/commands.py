"""What the tests of the three runners share."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

import run_gym
import run_maze
import run_pendulum

ROOT = Path(__file__).resolve().parent.parent
MAINS = {"maze": run_maze.main, "pendulum": run_pendulum.main, "gym": run_gym.main}

# Tiny runs, which depend on no default that is tuned.
TABLE = "maze --agent double-q --slip 0.2 --steps 2000 --no-pictures"
PENDULUM = "pendulum --preset classic --episodes 10 --eval-episodes 0 --no-pictures"
NETWORK = (
    "--hidden 8 --atoms 11 --batch-size 8 --memory 100 --learn-start 40 --learn-every 1 "
    "--learn-repeats 1 --target-every 20 --steps 200 --eval-every 100 --eval-episodes 2 "
    "--no-pictures"
)


class Ended(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def attempt(command):
    """Runs a command such as "maze --steps 10" in this process."""
    runner, *arguments = command.split()
    status = 0
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            MAINS[runner](arguments)
        except SystemExit as stop:
            status = stop.code
    return Ended(status, out.getvalue(), err.getvalue())


def run(command):
    ended = attempt(command)
    assert ended.status == 0, ended.err
    return ended


def refused(command):
    """The one line that `command` is refused with. It must leave every file as it was."""
    before = files_in(".")
    ended = attempt(command)
    assert (ended.status, ended.out, len(ended.err.splitlines())) == (2, "", 1), ended
    assert files_in(".") == before
    return ended.err


def failure(command):
    """The last line of a run that fails."""
    ended = attempt(command)
    assert ended.status == 1, ended
    assert ended.err.count("error: ") == 1
    return ended.err.splitlines()[-1]


def start(command, variables=None, **options):
    """Starts a command in a process of its own."""
    runner, *arguments = command.split()
    return subprocess.Popen(
        [sys.executable, ROOT / f"run_{runner}.py", *arguments],
        env=os.environ | (variables or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def finish(process):
    out, err = process.communicate()
    return Ended(process.returncode, out, err)


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.name != ".lock")
    return {path: path.is_file() and path.read_bytes() for path in paths}


def summary_of(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def config_of(folder):
    return json.loads(Path(folder, "config.json").read_text())
