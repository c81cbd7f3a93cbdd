"""run_study.py as a user meets it: flags, folders, resuming and failures."""

import json
import os
import re
import shutil
import signal
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import run_maze
import run_study
from dqn_lab.errors import RunFailed
from dqn_lab.reports.statistics import chance_of_beating
from dqn_lab.runs import workers
from dqn_lab.studies import running
from dqn_lab.studies.catalogue import STUDIES
from dqn_lab.studies.journal import Journal

TABLES = "sweep --agent q-learning --steps 300 --eval-every 100 --seeds 3"
OWN_ENV = """
import gymnasium

class Fragile(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed == 1:
            raise RuntimeError("unlucky")
        return 0, {}

    def step(self, action):
        return 0, float(action), True, False, {}

gymnasium.register("Fragile-v0", Fragile)
"""


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, jobs included. Gives its status, output and errors."""

    def run_jobs(jobs, title, scheduler, kinds, in_turn):
        for index, job in enumerate(jobs):
            if len(run.seeds_run) == run.interrupt_after:
                raise KeyboardInterrupt
            run.seeds_run += job.args[1]
            yield index, job()

    def run(line, interrupt_after=None):
        run.seeds_run, run.interrupt_after = [], interrupt_after
        monkeypatch.setattr(sys, "argv", ["run_study.py", *line.split()])
        try:
            run_study.main()
        except SystemExit as stop:
            return stop.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "run_jobs", run_jobs)
    usual_handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, usual_handler)


def test_no_name_lists_the_studies(command):
    status, out, _ = command("")
    assert status == 0
    assert [line.split()[0] for line in out.splitlines()] == list(STUDIES)


def test_help_and_bad_options_import_nothing_slow(fresh_python):
    code = """
import sys, run_study
for line in ["--help", "max-bias --lr 1", "sweep --vary lr=1,x", "sweep --vary lr=1,2 --lr 3"]:
    sys.argv[1:] = line.split()
    try:
        run_study.main()
    except SystemExit:
        pass
print({"tensorflow", "numba", "scipy.sparse", "pandas", "matplotlib"} & set(sys.modules))
"""
    assert fresh_python(code).endswith("set()")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nonesuch", "there is no study 'nonesuch'"),
        ("--seeds 3", "name a study"),
        ("max-bias --seeds 0", "--seeds: must be"),
        ("max-bias --steps 5", "--steps does not apply to max-bias"),
        ("overestimation --env CartPole-v1", "--env does not apply"),
        ("overestimation --reward-noise 1", "--reward-noise does not apply"),
        ("ablation --double", "--double does not apply"),
        ("ablation --maze dyna --env CartPole-v1", "--maze is for mazes"),
        ("ablation --action-bins 3", "--action-bins needs --env"),
        ("ablation --maze absent.txt", "absent.txt"),
        ("ablation --env Absent-v0", "cannot make Absent-v0"),
        ("ablation --eval-episodes 0", "--eval-episodes must be 1 or more"),
        ("ablation --eval-every 1", "more than 1,000 evaluations"),
        ("sweep", "needs something to vary"),
        ("sweep --vary seed=1,2", "'seed' is no setting that can vary"),
        ("sweep --vary lr=0.1,-1", "--vary lr: must be a number above 0"),
        ("sweep --vary lr=0.1,1e-1", "listed twice"),
        ("sweep --vary hidden=32,64", "as in hidden=A/B"),
        ("sweep --vary double=true,maybe", "must be true or false"),
        ("sweep --vary lr=1,2 --lr 3", "--lr is given twice"),
        ("sweep --vary agent=dqn,double-q --hidden 8", "--hidden does not apply"),
        ("sweep --vary lr=1,2 --seeds 5001", "past the limit of 10,000 runs"),
        ("sweep --vary alpha=0.1,0.9", "--alpha has no effect"),
        ("sweep --vary agent=dqn,double --double", "all its runs the same"),
        ("--resume absent", "no run folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(command, tmp_path, line, cause):
    status, out, err = command(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not list(tmp_path.iterdir())


def test_a_sweep_has_an_arm_for_each_combination():
    vary = ["hidden=32/64,64", "double=true,false", "slip=0,2/3"]
    arms = STUDIES["sweep"]({"vary": vary, "lr": 0.5}).arms
    settings = arms["hidden=64,64 double=false slip=2/3"].settings
    assert len(arms) == 8
    assert [settings[name] for name in ("hidden", "double", "slip", "lr")] == [
        (64, 64),
        False,
        2 / 3,
        0.5,
    ]


def test_a_run_in_a_sweep_is_the_run_that_its_runner_makes(tmp_path):

    flags = {"maze": "random:7x7", "agent": "double-q", "steps": 2000, "slip": 0.2}
    arm = STUDIES["sweep"](flags | {"vary": ["lr=0.5,1"]}).arms["lr=0.5"]
    typed = [f"--{name}={value}" for name, value in flags.items()]
    run_maze.main([*typed, "--lr=0.5", "--seed=4", "--no-pictures", f"--out={tmp_path}"])
    summary = json.loads((tmp_path / "summary.json").read_text())
    logged = pd.read_csv(tmp_path / "evaluations.csv")["greedy_return"].tolist()
    assert arm.run(4)["greedy_return"] == pytest.approx([*logged[:-1], summary["greedy_return"]])


def test_resuming_repeats_no_finished_run_and_needs_no_maze_file(command, tmp_path):
    maze = tmp_path / '$a_"b$.txt'
    maze.write_text("S..\n.#.\n..G\n")
    sweep = f"{TABLES} --vary maze={maze.name},classic"
    assert command(f"{sweep} --out whole")[0] == 0
    table = pd.read_csv("whole/results.csv")
    assert list(table) == ["metric", "method", "x", "value", "low", "high"]
    assert set(table["method"]) == {f"maze={maze.name}", "maze=classic"}
    assert (tmp_path / "whole/report.png").exists()

    status, _, err = command(f"{sweep} --out parts --no-pictures", interrupt_after=2)
    assert (status, err.splitlines()[1:]) == (130, ["interrupted: go on with --resume parts"])
    assert err.startswith(f"{maze.name} is read as wall=#")
    maze.unlink()
    journal = tmp_path / "parts/runs.jsonl"
    journal.write_bytes(journal.read_bytes()[:-9])  # the second run's line is torn

    assert command("--resume parts")[0] == 0
    assert command.seeds_run == [1, 2, 0, 1, 2]
    assert table.equals(pd.read_csv("parts/results.csv"))
    assert not (tmp_path / "parts/report.png").exists()
    assert command("sweep --resume parts --seeds 3")[0] == 0
    assert command.seeds_run == []


def test_resuming_refuses_what_does_not_fit(command, tmp_path):
    def refusal(line):
        status, _, err = command(line)
        assert status == 2
        return err

    command("noisy-grid --out a", interrupt_after=0)
    assert "is not empty" in refusal("noisy-grid --out a")
    assert "holds the study noisy-grid" in refusal("max-bias --resume a")
    assert "--seeds contradicts" in refusal("--resume a --seeds 5")
    with running.RunFolder(tmp_path / "a").locked():
        assert "another process" in refusal("--resume a")
    (tmp_path / "a/runs.jsonl").write_text("{]\n")
    assert "line 1 is corrupt" in refusal("--resume a")
    config = tmp_path / "a/config.json"
    config.write_text(config.read_text().replace('"gamma": 0.95', '"gamma": 0.9'))
    assert "other settings" in refusal("--resume a")


@pytest.mark.parametrize("edit", [r"\[[^,]*,", r"[-\d.]+(?=\])", r'"greedy_return":[^}]*'])
def test_case_35_a_value_missing_from_the_journal_gets_one_line(command, tmp_path, edit):
    command(f"{TABLES} --vary lr=0.1,0.5 --out a --no-pictures")
    journal = tmp_path / "a/runs.jsonl"
    journal.write_text(re.sub(edit, "[" * edit.startswith(r"\["), journal.read_text(), count=1))
    status, _, err = command("--resume a")
    assert (status, "runs.jsonl" in err.splitlines()[-1]) == (2, True)


def test_a_sweep_on_a_maze_counts_the_solved_seeds_and_their_steps(command):
    flags = "--agent q-learning --maze dyna --seeds 3 --eval-every 50 --no-pictures"
    _, out, _ = command(f"sweep {flags} --vary steps=100,20000 --out a")
    table = pd.read_csv("a/results.csv").set_index(["metric", "method"]).sort_index()["value"]
    assert table["solved_seeds"].tolist() == [0, 3]
    (step,) = table["solved_step"].dropna()
    assert 14 < step < 20000
    assert "0 of 3 solved\n" in out
    assert f"3 of 3 solved, by step {step:,.0f}" in out


def test_a_sweep_varies_a_users_loss_and_its_numbers_and_draws_for_a_paper(command, tmp_path):
    flags = "--driver python --steps 120 --eval-every 60 --seeds 2 --picture-format svg --out a"
    varied = "--vary loss=mse,ideas:td --vary part-arg.scale=1,2"
    labels = "--label A --label B --label $C$ --label D"
    assert command(f"sweep {flags} {varied} {labels} --title Mine")[0] == 0
    arms = json.loads((tmp_path / "a/config.json").read_text())["arms"]
    assert arms["loss=ideas:td part_arg.scale=2"]["part_arg"] == {"scale": 2}
    figure = (tmp_path / "a/report.svg").read_text()
    assert all(text in figure for text in (">Mine<", ">$C$<", "probability of beating A"))
    assert (pd.read_csv("a/results.csv")["metric"] == "beats_first").sum() == 3

    assert "--vary=loss=mse,ideas:td" in command("--resume a")[2]
    assert "one --label for each" in command(f"--resume a {varied} --label A")[2]
    assert command(f"--resume a {varied} --picture-format pdf")[0] == 0
    assert (tmp_path / "a/report.pdf").read_bytes().startswith(b"%PDF")


def test_the_chance_of_beating_counts_pairs_and_half_of_the_ties():
    """Of the six pairs, 3 beats both, 2 beats one and ties one, and 0 beats none."""
    value, low, high = chance_of_beating(np.array([0, 2, 3]), np.array([1, 2]))
    assert low < value < high
    assert value == pytest.approx(3.5 / 6)


@pytest.mark.parametrize("stored", ["format_1", "format_2", "format_3", "format_4"])
def test_a_stored_study_resumes_with_its_own_settings(command, tmp_path, stored):
    shutil.copytree(Path(__file__).parents[2] / stored / "sweep_study", "a")
    before, journal = pd.read_csv("a/results.csv"), tmp_path / "a/runs.jsonl"
    journal.write_text(journal.read_text().splitlines()[0] + "\n")
    assert command("--resume a")[0] == 0
    after = pd.read_csv("a/results.csv").query("metric in @before.metric").reset_index(drop=True)
    assert (command.seeds_run, after.equals(before)) == ([0], True)


def test_failed_runs_are_shown_and_an_own_module_must_be_named_again(
    command, tmp_path, monkeypatch
):
    (tmp_path / "fragile.py").write_text(OWN_ENV)
    monkeypatch.syspath_prepend(tmp_path)
    env = "--env fragile:Fragile-v0"
    status, out, err = command(f"{TABLES} {env} --vary lr=0.1,0.5 --out a --no-pictures")
    summary = json.loads((tmp_path / "a/summary.json").read_text())
    assert status == 1
    assert "2 of 6 runs failed" in out
    assert "unlucky" in err
    assert (summary["failed_runs"], list(summary["failed"]["lr=0.1"])) == (2, ["1"])
    assert list(Journal(tmp_path / "a").finished("lr=0.1")) == [0, 2]

    status, _, err = command("--resume a")
    assert status == 2
    assert "fragile:Fragile-v0, which runs code" in err
    assert command(f"--resume a {env}")[0] == 1
    assert command.seeds_run == [1, 1]


def test_a_process_that_dies_fails_only_its_own_job():
    jobs = [partial(pow, 2, 3), partial(os._exit, 1), partial(int, "x"), partial(pow, 2, 5)]
    results = dict(workers.run_jobs(jobs, "test"))
    assert (results[0], results[3]) == (8, 32)
    assert isinstance(results[1], RunFailed)
    assert "ValueError" in str(results[2])


def test_a_core_keeps_to_its_kind_then_takes_a_free_one_then_helps():
    waiting = workers._Waiting("aaabbc")
    assert waiting.take(None, busy=set()) == 0
    assert [waiting.take("b", busy={"a"}) for _ in range(6)] == [3, 4, 5, 1, 2, None]
