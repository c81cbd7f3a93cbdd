"""`--seeds` and `--compare`."""

import json
import shutil
import signal
import time
from pathlib import Path

import pandas as pd
import pytest
from commands import (
    PENDULUM,
    TABLE,
    attempt,
    config_of,
    finish,
    in_empty_folder,  # noqa: F401
    refused,
    run,
    start,
    summary_of,
)

from agents import checkpoint
from benchmarks.kills import differences
from dqn_lab.runs import seeds


@pytest.fixture
def in_one_process(monkeypatch):
    """Workers take seconds to start."""
    monkeypatch.setattr(seeds, "run_jobs", lambda jobs, *_, **__: enumerate(job() for job in jobs))


def test_a_seed_among_others_equals_that_seed_alone():
    command = f"{TABLE} --maze random:7x7"
    assert "3 seeds" in run(f"{command} --seed 5 --seeds 3 --out a").out
    run(f"{command} --seed 7 --out alone")
    assert differences(Path("a/seed-7"), Path("alone")) == []
    assert config_of("a/seed-7") == config_of("alone")
    assert Path("a/seed-7/maze.txt").read_text() == Path("alone/maze.txt").read_text()
    assert "episodes.csv" in differences(Path("a/seed-6"), Path("alone"))

    biases = [summary_of(f"a/seed-{seed}")["value_bias"] for seed in (5, 6, 7)]
    low, high = summary_of("a")["value_bias_interval"]
    assert summary_of("a")["value_bias"] == pytest.approx(sum(biases) / 3)
    assert min(biases) - 1e-9 <= low < high <= max(biases) + 1e-9
    assert list(pd.read_csv("a/results.csv")) == ["metric", "method", "x", "value", "low", "high"]


def test_interrupted_seeds_resume_and_a_failed_one_is_shown():
    command = f"{TABLE} --horizon 1000 --eval-every 0 --checkpoint-every 0"
    process = start(f"{command} --seeds 3 --steps 2000000000 --out a")
    while process.poll() is None and not Path("a/seed-0/losses.csv").exists():
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    ended = finish(process)
    assert (ended.status, ended.err.splitlines()[-1]) == (130, "interrupted: go on with --resume a")

    saved = [checkpoint.read(path.parent) for path in Path("a").glob("*/checkpoint.npz")]
    total = max(state["agent"]["steps"] for state in saved) + 1000
    assert total > 1000
    Path("a/seed-1").mkdir(exist_ok=True)  # With one core, it has not begun.
    shutil.copy("a/seed-0/config.json", "a/seed-1")
    Path("a/seed-1/checkpoint.npz").write_bytes(b"damaged")
    ended = attempt(f"maze --resume a --steps {total}")
    assert ended.status == 1
    assert "seed-1 failed" in ended.err
    assert "1 of 3 runs failed" in ended.err
    assert "2 seeds" in ended.out
    assert "corrupt" in summary_of("a")["failed"][str(Path("a/seed-1"))]
    run(f"{command} --steps {total} --out alone")
    assert differences(Path("a/seed-0"), Path("alone")) == []


@pytest.mark.usefixtures("in_one_process")
def test_compare_trains_both_learners_on_the_same_seeds():
    ended = run(f"{PENDULUM} --compare --seeds 2 --eval-episodes 2 --out a")
    assert ended.out.count("learned value minus true value") == 2
    for agent, double in (("q-learning", False), ("double-q", True)):
        assert config_of(f"a/{agent}/seed-1")["double"] is double
        assert summary_of("a")[agent]["seeds"] == 2
    run("pendulum --resume a --episodes 12")
    assert summary_of("a/q-learning/seed-0")["steps"] == 2400
    assert set(pd.read_csv("a/results.csv")["method"]) == {"q-learning", "double-q"}
    assert "past the new total" in refused("pendulum --resume a --episodes 11")
    assert "contradicts" in refused("pendulum --resume a --seeds 3")
    assert "seed folders" in refused("pendulum --evaluate a")


@pytest.mark.usefixtures("in_one_process")
@pytest.mark.parametrize("flags", ["--steps 1 --eval-episodes 0", "--eval-every 0", "--seeds 1"])
def test_the_joint_report_copes_with_little(flags):
    run(f"{TABLE} --seeds 2 {flags} --out a")
    assert summary_of("a")["failed"] == {}


@pytest.mark.usefixtures("in_one_process")
def test_the_joint_report_is_drawn(monkeypatch):
    monkeypatch.setattr("dqn_lab.reports.pendulum.draw_run", lambda *_: None)
    run(f"{PENDULUM} --compare --seeds 2 --eval-episodes 2 --pictures --out a")
    assert Path("a/report.png").exists()


@pytest.mark.usefixtures("in_one_process")
def test_a_folder_travels_to_a_worker_with_no_shared_disk_and_back():
    run(f"{TABLE} --horizon 2000 --eval-every 100 --seeds 2 --scheduler unused --out a")
    run("maze --resume a --scheduler unused --steps 3000")
    run(f"{TABLE} --seed 1 --steps 3000 --horizon 2000 --eval-every 100 --out alone")
    assert differences(Path("a/seed-1"), Path("alone")) == []
    assert summary_of("a/seed-1")["resumed_from_step"] == 2000


@pytest.mark.usefixtures("in_one_process")
def test_a_config_cannot_point_outside_its_folder():
    run(f"{PENDULUM} --seeds 1 --out victim")
    run(f"{PENDULUM} --compare --seeds 1 --out a")
    Path("a/config.json").write_text(json.dumps(config_of("a") | {"compare": ["../victim"]}))
    run("pendulum --resume a --episodes 11")
    assert summary_of("victim/seed-0")["steps"] == 2000
    Path("a/config.json").write_text(json.dumps(config_of("a") | {"seeds": "many"}))
    assert "corrupt" in refused("pendulum --resume a")


@pytest.mark.usefixtures("in_one_process")
@pytest.mark.parametrize(
    ("command", "count", "said"),
    [
        (f"{TABLE} --maze random:15x15", 4, "4 different mazes"),
        (f"{TABLE} --maze random:15x15 --maze-seed 0", 1, ""),
        ("gym habits:Doors-v0 --agent q-learning --steps 9 --no-pictures", 4, "4 different env"),
    ],
)
def test_case_30_the_report_says_how_many_mazes_there_are(command, count, said):
    printed = run(f"{command} --seeds 4 --out a").out
    assert (summary_of("a")["environments"], "different" in printed) == (count, count > 1)
    assert said in printed


@pytest.mark.usefixtures("in_one_process")
def test_case_34_an_extension_leaves_no_old_summary_and_an_edit_no_false_label(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    run(f"{TABLE} --seeds 2 --out a")
    with monkeypatch.context() as patch:
        patch.setattr(seeds, "run_jobs", interrupt)
        assert attempt("maze --resume a --steps 3000").status == 130
    assert not Path("a/summary.json").exists() and not Path("a/results.csv").exists()

    Path("a/config.json").write_text(json.dumps(config_of("a") | {"agent": "rainbow"}))
    assert run("maze --resume a").out.startswith("double-q on classic")
    assert set(pd.read_csv("a/results.csv")["method"]) == {"double-q"}
    assert summary_of("a")["steps"] == 6000


@pytest.mark.usefixtures("in_one_process")
def test_case_42_a_failure_on_a_worker_names_no_temporary_folder(monkeypatch):
    def no_space(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numpy.savez", no_space)
    lines = attempt(f"{TABLE} --seeds 1 --scheduler unused --out a").err.splitlines()
    assert lines[0].endswith("seed-0 failed: cannot write checkpoint.npz: No space left on device")
