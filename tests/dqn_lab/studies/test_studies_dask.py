"""A real Dask scheduler with two workers on loopback gives the local results."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

distributed = pytest.importorskip("distributed")

ROOT = Path(__file__).resolve().parents[3]
SHORT_PATIENCE = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "8s"}  # with the killed worker
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(script, arguments, folder):
    command = [sys.executable, ROOT / script, *arguments.split(), "--no-pictures"]
    return subprocess.Popen(command, cwd=folder, **QUIET)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address and the workers' processes, in a folder of their own."""
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    card = folder / "scheduler.json"

    def dask(arguments):
        command = [sys.executable, "-m", "dask", *arguments.split(), "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | SHORT_PATIENCE | {"PYTHONPATH": str(ROOT)}
        processes.append(subprocess.Popen(command, cwd=folder, env=environment, **QUIET))

    try:
        dask(f"scheduler --port 0 --scheduler-file {card.name}")
        for _ in range(2):
            dask(f"worker --scheduler-file {card.name} --nthreads 1 --no-nanny")
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_runners_seeds_equal_the_local_ones(cluster, tmp_path):
    arguments = "--seeds 3 --episodes 30 --eval-episodes 5"
    here = start("run_pendulum.py", f"{arguments} --out here", tmp_path)
    there = start("run_pendulum.py", f"{arguments} --out there --scheduler {cluster[0]}", tmp_path)
    assert (here.wait(), there.wait()) == (0, 0)
    for name in ("results.csv", "seed-0/episodes.csv", "seed-2/episodes.csv"):
        assert (tmp_path / "here" / name).read_text() == (tmp_path / "there" / name).read_text()


def test_a_sweep_over_an_idea_and_its_number_equals_the_local_one(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    sweep = "sweep --steps 300 --seeds 2 --driver python --loss examples.munchausen:loss"
    sweep += " --vary part-arg.alpha=0,0.9"
    here = start("run_study.py", f"{sweep} --out here", tmp_path)
    there = start("run_study.py", f"{sweep} --out there --scheduler {cluster[0]}", tmp_path)
    assert (here.wait(), there.wait()) == (0, 0)
    assert (tmp_path / "here/results.csv").read_text() == (
        tmp_path / "there/results.csv"
    ).read_text()


def test_a_study_equals_the_local_one_though_a_worker_is_killed(cluster, tmp_path):
    address, workers = cluster
    (tmp_path / "maze.txt").write_text("S..\n.#.\n..G\n")  # which the workers cannot see
    sweep = (
        "sweep --maze maze.txt --slip 0.3 --steps 2000 --seeds 20 --vary agent=q-learning,double-q"
    )
    there = start("run_study.py", f"{sweep} --out there --scheduler {address}", tmp_path)
    journal = tmp_path / "there" / "runs.jsonl"
    wait_until(journal.exists)
    workers[0].kill()
    assert journal.read_text().count("\n") < 40

    here = start("run_study.py", f"{sweep} --out here", tmp_path)
    assert (here.wait(), there.wait()) == (0, 0)
    for name in ("results.csv", "summary.json"):
        assert (tmp_path / "here" / name).read_text() == (tmp_path / "there" / name).read_text()


def test_case_42_and_43_the_documented_cluster_without_the_project(tmp_path):
    """Its processes listen on the given host alone, and outlive a job that they cannot load."""
    import psutil

    (tmp_path / "dqn_lab.py").write_text("raise ModuleNotFoundError('no dqn_lab here')")
    manual = (ROOT / "docs/studies.md").read_text("utf-8")
    manual = re.sub(r"(WORKER_)?HOST", "127.0.0.1", manual)
    commands = re.findall(r"^dask ([^#\n]*)", manual.replace("--nworkers 8", ""), re.MULTILINE)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    commands = [f"{commands[0]} --port {port}", commands[1].replace("8786", str(port))]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    processes = [
        psutil.Popen(
            [sys.executable, "-m", "dask", *c.split()], cwd=tmp_path, env=environment, **QUIET
        )
        for c in commands
    ]
    try:
        with distributed.Client(f"127.0.0.1:{port}", set_as_default=False, timeout=180) as client:
            client.wait_for_workers(1, timeout=180)
            workers = client.run(os.getpid)
            command = [sys.executable, ROOT / "run_study.py", "max-bias", "--out", tmp_path / "a"]
            ended = subprocess.run(
                [*command, "--scheduler", f"127.0.0.1:{port}"], capture_output=True
            )
            assert ended.returncode == 2
            assert b"install this version of the project" in ended.stderr.splitlines()[-1]
            assert client.run(os.getpid) == workers
        family = [each for process in processes for each in (process, *process.children(True))]
        sockets = [each for process in family for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    finally:
        for process in processes:
            for each in (*process.children(True), process):
                each.kill()
            process.wait()
