"""Kill runs at random moments, resume them, and compare them with undisturbed ones.

python -m benchmarks.kills                   20 kills each for five runs
python -m benchmarks.kills pendulum --kills 5

It needs a system with SIGKILL, such as Linux or macOS.
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import run_gym
import run_maze
import run_pendulum
from agents import checkpoint
from agents.threads import use_one_thread
from dqn_lab.tasks.pendulum.options import EPISODE_STEPS

Main = Callable[[list[str]], None]

LOGS = ("episodes.csv", "losses.csv", "evaluations.csv")
MOMENTS = ("writing", "training", "starting")
ENDLESS = 10_000_000  # the budget while kills go on, so that no run ends before its kill
QUIET = "--no-pictures --eval-episodes 2"
RAINBOW = (
    f"--agent rainbow --hidden 16 --atoms 11 --batch-size 8 --memory 300 --learn-start 50 "
    f"--target-every 30 --horizon 20000 --eval-every 150 --checkpoint-every 70 {QUIET}"
)
ACROBOT = f"Acrobot-v1 --preset none --time-limit 60 {RAINBOW}"


class Trial(NamedTuple):
    main: Main
    flags: str
    budget: str = "--steps"
    steps_in_unit: int = 1
    last_steps: int = 400  # after the last checkpoint: enough to repeat all that a kill has lost


TRIALS = {
    "rainbow-fused": Trial(run_maze.main, f"--slip 0.2 --driver fused {RAINBOW}"),
    "rainbow-python": Trial(run_gym.main, f"CartPole-v1 --driver python {RAINBOW}"),
    "acrobot": Trial(run_gym.main, ACROBOT),
    "acrobot-8": Trial(run_gym.main, f"{ACROBOT} --envs 8"),
    "pendulum": Trial(
        run_pendulum.main,
        f"--preset tuned --horizon 2000000 --eval-every 50000 --checkpoint-every 7777 {QUIET}",
        "--episodes",
        EPISODE_STEPS,
        last_steps=8400,
    ),
}


class Outcome(NamedTuple):
    kills: Counter[str]  # by moment
    steps: int
    differences: list[str]  # from the undisturbed run


def kill_and_compare(trial: Trial, kills: int, folder: Path, seed: int = 0) -> Outcome:
    killed, undisturbed, rng = folder / "killed", folder / "undisturbed", random.Random(seed)
    moments = [MOMENTS[number % len(MOMENTS)] for number in range(kills)]
    arguments = [*trial.flags.split(), trial.budget, ENDLESS, "--out", killed]
    for moment in moments:
        process = _start(trial.main, arguments)
        try:
            _wait_for(moment, process, killed, rng)
        finally:
            process.kill()
            process.join()
        arguments = ["--resume", killed]

    total = (checkpoint.read(killed)["agent"]["steps"] + trial.last_steps) // trial.steps_in_unit
    for arguments in (["--resume", killed], [*trial.flags.split(), "--out", undisturbed]):
        process = _start(trial.main, [*arguments, trial.budget, total])
        process.join()
        if process.exitcode:
            raise RuntimeError(f"{arguments} ended with status {process.exitcode}")
    return Outcome(Counter(moments), total * trial.steps_in_unit, differences(killed, undisturbed))


def differences(first: Path, second: Path) -> list[str]:
    """The logs, and the parts of the saved agents, in which two runs differ by even one bit."""

    def contents(folder: Path) -> dict[str, Any]:
        logs: dict[str, Any] = {
            name: (folder / name).read_bytes() for name in LOGS if (folder / name).exists()
        }
        if (folder / "best").exists():
            logs["best"] = _as_bytes(checkpoint.read(folder / "best")["agent"])
        return logs | _as_bytes(checkpoint.read(folder)["agent"])

    ours, theirs = contents(first), contents(second)
    return sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))


def _as_bytes(value: Any) -> Any:
    match value:
        case dict():
            return {name: _as_bytes(part) for name, part in value.items()}
        case list():
            return [_as_bytes(part) for part in value]
        case np.ndarray():
            return value.shape, value.tobytes()
    return value


def _start(main: Main, arguments: list[Any]) -> BaseProcess:
    """A new process for the command. It is forked from one that has done the slow imports."""
    use_one_thread()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["agents.fused.driver", "agents.fused.tabular", "scipy.sparse"])
    process = context.Process(target=_run_silently, args=(main, list(map(str, arguments))))
    process.start()
    return process


def _run_silently(main: Main, arguments: list[str]) -> None:
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    main(arguments)


def _wait_for(moment: str, process: BaseProcess, folder: Path, rng: random.Random) -> None:
    def wait_until(condition: Callable[[], bool]) -> None:
        while not condition():
            if not process.is_alive():
                raise RuntimeError(f"the run ended by itself, with status {process.exitcode}")
            time.sleep(0.0005)

    def saved_at() -> int:
        path = folder / checkpoint.NAME
        return path.stat().st_mtime_ns if path.exists() else 0

    def wait_for_a_checkpoint() -> None:
        before = saved_at()
        wait_until(lambda: saved_at() != before)

    def frozen_in_a_write() -> bool:
        assert process.pid
        if not (folder / ".checkpoint.npz.partial").exists():
            return False
        os.kill(process.pid, signal.SIGSTOP)
        time.sleep(0.05)  # a system call under way may still end the write
        if not (is_writing := (folder / ".checkpoint.npz.partial").exists()):
            os.kill(process.pid, signal.SIGCONT)
        return is_writing

    if moment == "starting":
        return time.sleep(rng.uniform(0, 1))
    wait_for_a_checkpoint()  # a run saves as it starts
    wait_for_a_checkpoint()
    time.sleep(rng.uniform(0, 0.2))
    wait_until(frozen_in_a_write if moment == "writing" else process.is_alive)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trial", nargs="?", choices=TRIALS, help="one run alone")
    parser.add_argument("--kills", type=int, default=20, metavar="N", help="for each run")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the moments")
    flags, all_equal = parser.parse_args(), True
    if flags.kills < 1:
        parser.error("--kills must be 1 or more")
    for name in [flags.trial] if flags.trial else TRIALS:
        with tempfile.TemporaryDirectory() as folder:
            outcome = kill_and_compare(TRIALS[name], flags.kills, Path(folder), flags.seed)
        kills = ", ".join(f"{count} while {moment}" for moment, count in outcome.kills.items())
        verdict = (
            f"DIFFERS in {outcome.differences}" if outcome.differences else "equal bit for bit"
        )
        print(f"{name}: killed {kills}; after {outcome.steps:,} steps: {verdict}", flush=True)
        all_equal &= not outcome.differences
    sys.exit(0 if all_equal else 1)


if __name__ == "__main__":
    main()
