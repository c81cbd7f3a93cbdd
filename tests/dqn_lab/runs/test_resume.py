"""Checkpoints, `--resume` and `--evaluate`."""

import errno
import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from commands import (
    NETWORK,
    PENDULUM,
    ROOT,
    TABLE,
    attempt,
    config_of,
    failure,
    files_in,
    finish,
    in_empty_folder,  # noqa: F401
    refused,
    run,
    start,
    summary_of,
)

from agents import checkpoint
from benchmarks import kills
from benchmarks.kills import differences
from dqn_lab.runs.folder import RunFolder
from dqn_lab.runs.recorder import Recorder
from dqn_lab.runs.run import Run

A, WHOLE = Path("a"), Path("whole")
RAINBOW = f"{NETWORK} --agent rainbow --noise-per episode --epsilon 0.1 --lr-decay 0.1"
ALLOWED = np.ones((4,), np.float32)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits or links")


def interrupted(command, step, *signals):
    """Runs a command that is sent `signals` at `step`."""
    until_due, record = Recorder.steps_until_due, Run.record

    def record_then_signal(self, episodes):
        record(self, episodes)
        for number in signals * (self.agent.steps == step):
            signal.raise_signal(number)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Recorder, "steps_until_due", lambda *periods: until_due(*periods, step))
        patch.setattr(Run, "record", record_then_signal)
        ended = attempt(command)
    assert ended.status == 130, ended.err
    return ended.err.splitlines()[-1]


def rewrite_checkpoint(change):
    state = checkpoint.read(A)
    change(state)
    checkpoint.write(A, state)


@pytest.mark.parametrize(
    "command",
    [
        f"maze {RAINBOW} --slip 0.2 --driver fused",
        f"maze {RAINBOW} --slip 0.2 --driver python --optimizer rmsprop",
        f"gym CartPole-v1 {RAINBOW} --normalize --driver fused",
        f"gym Pendulum-v1 {RAINBOW} --no-distributional --no-dueling --time-limit 50",
        "gym FrozenLake-v1 --agent double-q --steps 500 --eval-episodes 2 --no-pictures",
        TABLE,
        f"{PENDULUM} --driver fused",
        f"{PENDULUM} --driver python",
    ],
)
def test_fault_20_an_interrupted_run_ends_as_an_undisturbed_one(command):
    resume = f"{command.split()[0]} --resume a"
    run(f"{command} --out whole")
    line = interrupted(f"{command} --out a", 23, signal.SIGINT)  # before learning starts
    assert line == "interrupted: saved at step 23; go on with --resume a"
    interrupted(resume, 133, signal.SIGTERM)
    assert not (A / "summary.json").exists()
    assert WHOLE.joinpath("episodes.csv").read_text().startswith((A / "episodes.csv").read_text())

    assert "episode's start" not in run(resume).err
    assert differences(A, WHOLE) == []
    assert summary_of(A)["resumed_from_step"] == 133
    assert summary_of(A)["greedy_return"] == summary_of(WHOLE)["greedy_return"]


def test_a_second_ctrl_c_stops_at_once_and_keeps_the_last_checkpoint():
    run(f"{TABLE} --out whole")
    interrupted(f"{TABLE} --checkpoint-every 500 --out a", 777, signal.SIGINT, signal.SIGINT)
    run("maze --resume a")
    assert summary_of(A)["resumed_from_step"] == 500
    assert differences(A, WHOLE) == []


@posix_only
@pytest.mark.parametrize(
    ("name", "more"),
    [("rainbow-fused", " --agent double"), ("rainbow-python", ""), ("pendulum", "")],
    ids=["fused", "python", "pendulum"],
)
def test_a_killed_run_ends_as_an_undisturbed_one(name, more, tmp_path, monkeypatch):
    """Each start compiles anew, so a fused Rainbow is left to the benchmark."""
    monkeypatch.chdir(ROOT)
    trial = kills.TRIALS[name]._replace(flags=kills.TRIALS[name].flags + more)
    assert kills.kill_and_compare(trial, 3, tmp_path).differences == []


def test_the_comparison_sees_one_changed_bit():
    for folder in (A, WHOLE):
        run(f"{TABLE} --out {folder}")
    rewrite_checkpoint(lambda state: state["agent"]["tables"].view("i8").__ixor__(1))
    assert differences(A, WHOLE) == ["tables"]


@pytest.mark.parametrize("command", [f"maze {RAINBOW} --driver fused", PENDULUM])
def test_the_checkpoint_interval_changes_no_result(command):
    run(f"{command} --checkpoint-every 0 --out whole")
    run(f"{command} --checkpoint-every 37 --out a")
    assert differences(A, WHOLE) == []


def test_a_finished_run_is_extended_on_the_horizon_that_it_was_given():
    command = f"{TABLE} --lr-decay 0.1 --horizon 2000 --eval-every 100"
    run(f"{command} --pictures --out a")
    interrupted("maze --resume a --steps 3000 --no-pictures", 2500, signal.SIGINT)
    assert not {"summary.json", "report.png", "policy.gif"} & set(os.listdir(A))
    run("maze --resume a")
    run(f"{command} --steps 3000 --out whole")
    assert differences(A, WHOLE) == []
    assert config_of(A) == config_of(WHOLE)


def test_a_run_resumes_after_its_maze_and_its_folder_have_moved():
    Path("mine.txt").write_text("...\n.#.\n...\n")
    command = f"{TABLE} --maze mine.txt --start 0,0 --goal 2,2"
    run(f"{command} --out whole")
    interrupted(f"{command} --out before", 500, signal.SIGINT)
    Path("mine.txt").unlink()
    Path("before").rename(A)
    run("maze --resume a")
    assert differences(A, WHOLE) == []


def test_the_first_command_may_be_repeated_with_resume():
    command = f"maze {NETWORK} --agent c51 --driver python --support -2,2"
    run(f"{command} --out a")
    run(f"{command} --resume a --out a")
    assert summary_of(A)["steps"] == 200


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("maze --resume a --gamma 0.5", "--gamma contradicts"),
        ("maze --resume a --seed 1", "--seed contradicts"),
        ("maze --resume a --agent dqn", "--agent contradicts"),
        ("maze --resume a --maze dyna", "--maze contradicts"),
        ("maze --resume a --seeds 2", "--seeds 2 contradicts"),
        ("maze --resume a --steps 100", "past the new total"),
        ("maze --resume a --out b", "--out"),
        ("maze --evaluate a --slip 0", "--slip contradicts"),
        ("pendulum --resume a", "run_maze.py"),
        ("maze --resume b", "no run folder"),
    ],
)
def test_flags_that_contradict_the_saved_run_are_refused(command, cause):
    run(f"{TABLE} --out a")
    assert cause in refused(command)


def test_a_single_run_cannot_turn_into_a_comparison():
    run(f"{PENDULUM} --out a")
    assert "--compare contradicts" in refused("pendulum --resume a --compare")


@pytest.mark.parametrize("job", ["--resume", "--evaluate"])
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("checkpoint.npz", lambda data: b""),
        ("checkpoint.npz", lambda data: data[:-100]),
        ("checkpoint.npz", lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:]),
        ("config.json", lambda data: data[:50]),
        ("config.json", lambda data: b"[]"),
    ],
)
def test_a_damaged_file_is_refused(name, damage, job):
    run(f"{TABLE} --out a")
    (A / name).write_bytes(damage((A / name).read_bytes()))
    assert f"{name} is cut short or corrupt" in refused(f"maze {job} a")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda state: state.update(format=99), "upgrade"),
        (lambda state: state.pop("run"), "an agent alone"),
        (lambda state: state["run"].pop("driver"), "corrupt"),
        (lambda state: state["run"].update(files={}), "corrupt"),
        (lambda state: state["agent"].update(tables=[1, 2, 3]), "corrupt"),
        (lambda state: state["agent"]["tables"].fill(float("nan")), "corrupt"),
        (lambda state: state["agent"].update(waiting=[[[99, 0, 0, 0, 0], ALLOWED, 0]]), "corrupt"),
        (lambda state: state["run"]["driver"].update(s=10**9), "corrupt"),
        (lambda state: state["run"]["driver"].update(state=-(10**9)), "corrupt"),
        (lambda state: state["run"]["driver"].update(state="start"), "corrupt"),
        (lambda state: state["run"]["config"].update(scheduler="elsewhere"), "--scheduler"),
    ],
)
def test_a_checkpoint_with_strange_contents_is_refused(change, cause):
    run(f"{TABLE} --out a")
    rewrite_checkpoint(change)
    assert cause in refused("maze --resume a")


def test_a_newer_config_and_lost_files_are_refused():
    run(f"{TABLE} --out a")
    (A / "losses.csv").write_text("step")
    assert "losses.csv is missing or shorter" in refused("maze --resume a")
    (A / "checkpoint.npz").unlink()
    assert "has lost its checkpoint.npz" in refused("maze --resume a")
    (A / "config.json").write_text(json.dumps(config_of(A) | {"format": 99}))
    assert "upgrade" in refused("maze --resume a")


@posix_only
@pytest.mark.parametrize(
    "name", ["episodes.csv", ".checkpoint.npz.partial", "report.png", "tensorboard"]
)
def test_a_link_in_the_folder_is_not_written_through(name):
    run(f"{TABLE} --out a")
    Path("precious").write_text("keep " * 10_000)
    (A / name).unlink(missing_ok=True)
    (A / name).symlink_to("../precious")
    assert "is a link" in refused("maze --resume a --pictures")


def test_a_second_process_is_refused():
    run(f"{TABLE} --out a")
    before = files_in(A)
    with RunFolder(A).locked():
        ended = finish(start("maze --resume a --steps 3000"))
    assert (ended.status, ended.err) == (2, "error: another process is using a\n")
    assert files_in(A) == before


@posix_only
def test_a_log_that_fills_the_disk_costs_nothing():
    import resource

    command = f"{TABLE} --steps 30000 --time-limit 5 --checkpoint-every 1000"
    run(f"{command} --out whole")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, usual[1]))
    try:
        line = failure(f"{command} --out a")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert "cannot write a/episodes.csv" in line
    assert line.endswith("--resume a")
    run("maze --resume a")
    assert summary_of(A)["resumed_from_step"] > 0
    assert differences(A, WHOLE) == []


def no_space(file, *_, **__):
    file.write(b"half")
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_checkpoint_that_fills_the_disk_leaves_the_last_one(monkeypatch):
    run(f"{TABLE} --out a")
    before = files_in(A)
    monkeypatch.setattr("numpy.savez", no_space)
    assert "checkpoint.npz: No space left" in failure("maze --resume a --steps 3000")
    assert files_in(A) == before


def test_a_run_resumes_from_before_its_first_checkpoint(monkeypatch):
    run(f"{TABLE} --out whole")
    with monkeypatch.context() as patch:
        patch.setattr("numpy.savez", no_space)
        failure(f"{TABLE} --out a")
    run("maze --resume a")
    assert differences(A, WHOLE) == []


@pytest.mark.parametrize("command", [f"maze {RAINBOW} --slip 0.2 --driver python", TABLE])
def test_evaluate_repeats_the_score_and_changes_nothing(command):
    run(f"{command} --out a")
    before = files_in(A)
    run("maze --evaluate a --no-pictures --out b")
    assert files_in(A) == before
    for name in ("steps", "updates", "greedy_return", "learned_value", "greedy_path"):
        assert summary_of("b")[name] == summary_of(A)[name]


def test_evaluate_scores_and_draws_a_run_that_did_neither():
    interrupted(f"{TABLE} --eval-episodes 0 --out a", 500, signal.SIGINT)
    with (A / "episodes.csv").open("a") as log:
        log.write("999,")  # as a kill may leave it
    run("maze --evaluate a --out b")
    assert summary_of("b")["greedy_return"] is not None
    assert {path.name for path in Path("b").iterdir()} == {
        "summary.json",
        "report.png",
        "learning.gif",
        "policy.gif",
    }
