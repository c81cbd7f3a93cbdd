"""The runners as users meet them: refusals, presets, the run folder and the fallback."""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import (
    NETWORK,
    PENDULUM,
    ROOT,
    TABLE,
    attempt,
    config_of,
    failure,
    finish,
    in_empty_folder,  # noqa: F401
    refused,
    run,
    start,
    summary_of,
)
from PIL import Image

from agents import TabularAgent
from benchmarks.kills import differences
from dqn_lab.runs import learners
from dqn_lab.runs.plan import make_plan
from dqn_lab.tasks.maze.task import MazeTask
from maze_env.solver import solve


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("maze --agent sarsa", "--agent"),
        ("maze --step 10", "--step"),
        ("maze --steps 0", "--steps"),
        ("maze --steps 1e99", "--steps"),
        ("maze --steps 99999999999999999999", "--steps"),
        ("maze --lr nan", "--lr"),
        ("maze --lr inf", "--lr"),
        ("maze --lr 1e300", "--lr"),
        ("maze --gamma 1.5", "--gamma"),
        ("maze --slip 1/0", "--slip"),
        ("maze --hidden 64,,3", "--hidden"),
        ("maze --hidden 4096,4096,4096,4096", "past the limit"),
        ("maze --agent c51 --atoms 501 --batch-size 8192", "--batch-size"),
        ("maze --memory 1000000000", "--memory"),
        ("maze --agent c51 --support 5,-5", "--support"),
        ("maze --risk 1", "distributional"),
        ("maze --agent q-learning --hidden 8", "--hidden does not apply"),
        ("maze --agent q-learning --observation coords", "one-hot"),
        ("maze --agent q-learning --lr 2", "--lr"),
        ("maze --loops 0.1", "random:"),
        ("maze --maze missing.txt", "missing.txt"),
        ("maze --maze random:0x0", "random"),
        ("maze --start 9,9", "9"),
        ("maze --maze dyna --start 1,2", "wall"),
        ("maze --stop-at 1 --eval-every 0", "--stop-at"),
        ("maze --solve --seeds 2", "--solve"),
        ("maze --explain --seeds 2", "--explain"),
        ("maze --seeds 0", "--seeds"),
        (f"maze --seeds 2 --seed {2**63}", "--seed"),
        ("maze --scheduler tcp://127.0.0.1:1", "--seeds"),
        ("maze --evaluate nowhere", "no run folder"),
        ("pendulum --angle-bins 0", "--angle-bins"),
        ("pendulum --torques 1", "--torques"),
        ("pendulum --step-size -0.1", "--lr"),
        ("pendulum --gamma -0.1", "--gamma"),
        ("pendulum --angle-bins 100000 --speed-bins 100000", "past the limit"),
        ("pendulum --agent rainbow", "run_gym.py"),
        ("pendulum --compare --agent double-q", "--compare"),
        ("gym", "name an environment"),
        ("gym Nowhere-v0", "Nowhere"),
        ("gym Pendulum-v0", "Pendulum-v1"),
        ("gym no_such_module:Env-v0", "no_such_module"),
        ("gym CartPole-v1 --env-arg colour", "KEY=VALUE"),
        ("gym CartPole-v1 --env-arg colour=red", "colour"),
        ("gym CartPole-v1 --agent q-learning", "Discrete"),
        ("gym CartPole-v1 --preset classic", "--preset"),
        ("gym Taxi-v4 --agent double-q --driver fused", "--driver"),
    ],
)
def test_bad_options_get_one_line_and_make_no_folder(command, cause):
    assert cause in refused(f"{command} --out a")


@pytest.mark.parametrize("job", ["", "--solve"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S..\n...", "goal"),
        ("S.S\n..G", "line 1, column 3"),
        ("S#.\n.#G", "reach"),
        ("", "maze.txt"),
    ],
)
def test_a_bad_maze_gets_one_line(text, cause, job):
    Path("maze.txt").write_text(text)
    assert cause in refused(f"maze --maze maze.txt {job}")


def test_out_never_overwrites():
    run(f"{TABLE} --out a")
    for job in (TABLE, "maze --solve", f"{TABLE} --seeds 2", "maze --evaluate a"):
        assert "not empty" in refused(f"{job} --out a")
    assert "is a file" in refused(f"{TABLE} --out a/config.json")
    assert "cannot make the folder" in refused(f"{TABLE} --out a/config.json/b")


def test_each_run_gets_a_new_folder_by_default():
    folders = {run(PENDULUM).out.split()[-1] for _ in range(3)}
    assert folders == set(map(str, Path("runs").iterdir()))
    assert len(folders) == 3


def test_tensorboard_is_refused_where_it_is_not_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    assert "pip install" in refused(f"{TABLE} --tensorboard")


def test_only_a_network_imports_tensorflow(fresh_python, tmp_path):
    code = f"""
import contextlib, sys
sys.path[:0] = [{str(ROOT)!r}, {str(ROOT / "tests")!r}]
from commands import attempt
def loaded():
    return [name for name in ("tensorflow", "numba", "pandas", "matplotlib") if name in sys.modules]
for runner in ("maze", "pendulum", "gym"):
    assert "--resume" in attempt(runner + " --help").out
    assert attempt(runner + " --gamma 2").status == 2
print(loaded())
for command in ("maze --solve --no-pictures", {TABLE!r}, {PENDULUM + " --explain"!r}):
    assert attempt(command).status == 0
print("tensorflow" in loaded())
"""
    assert fresh_python(code, tmp_path).split() == ["[]", "False"]


def test_the_classic_preset_is_classic_and_the_screen_stays_clean():
    ended = finish(start("maze --preset classic --steps 300 --no-pictures --out a"))
    assert ended.status == 0
    assert all(line.startswith("double on classic") for line in ended.err.splitlines() if line)
    classic = {
        "observation": "coords", "random_starts": 0, "rewards": "sparse", "hidden": [20],
        "init": "classic", "normalize": False, "optimizer": "rmsprop", "lr": 0.01, "lr_decay": 1,
        "loss": "mse", "clip_norm": 0, "gamma": 0.9, "epsilon": 0.1, "epsilon_start": 0.1,
        "memory": 2000, "batch_size": 32, "target_every": 200, "learn_start": 200,
        "learn_every": 5, "learn_repeats": 1, "n_step": 1, "driver": "fused",
    }  # fmt: skip
    assert {name: config_of("a")[name] for name in classic} == classic
    assert summary_of("a")["updates"] == 20


def test_the_library_leaves_logging_alone():
    from agents import DQN

    logger = logging.getLogger("tensorflow")
    logger.setLevel(logging.WARNING)
    DQN(*make_plan(MazeTask, {}).task.spaces(), hidden=(2,))
    assert logger.level == logging.WARNING


def test_flags_override_the_preset_and_a_constant_epsilon_stays_constant():
    for epsilon in (0.02, 0.5):
        settings = make_plan(
            MazeTask, {"preset": "classic", "lr": 0.5, "epsilon": epsilon}
        ).settings
        assert (settings.lr, settings.optimizer) == (0.5, "rmsprop")
        assert settings.epsilon_at(0) == settings.epsilon_at(10**6) == epsilon


def test_the_title_names_switches_that_differ_from_the_agent():
    given = {"agent": "rainbow", "dueling": False, "n_step": 1}
    assert make_plan(MazeTask, given).title == "rainbow, no dueling, 1-step on classic"


def test_a_maze_run_leaves_the_promised_files():
    ended = run("maze --agent double-q --steps 20000 --epsilon 0.5 --lr 1 --seed 3 --out a")
    summary, config, episodes = summary_of("a"), config_of("a"), pd.read_csv("a/episodes.csv")
    assert "Greedy path: 4 moves (shortest: 4)" in ended.out
    assert "steps/s" in ended.err
    assert (config["seed"], config["driver"]) == (3, "fused")
    assert any(name.startswith("tensorflow") for name in config["versions"])
    assert list(episodes) == ["episode", "step", "return", "length"]
    assert episodes["step"].tolist() == episodes["length"].cumsum().tolist()
    assert episodes["episode"].tolist() == list(range(summary["episodes"]))
    assert (summary["steps"], summary["updates"], summary["greedy_return"]) == (20000, 20000, 1)
    assert (summary["shortest_path_length"], summary["solved"]) == (4, True)
    assert summary["optimal_value"] == pytest.approx(0.729)
    assert summary["value_bias"] == pytest.approx(0, abs=1e-6)
    assert summary["greedy_path"][::4] == [[0, 0], [2, 2]]
    assert "resumed_from_step" not in summary
    assert Image.open("a/policy.gif").n_frames == 5
    assert Image.open("a/report.png").width > 1000

    manual = (ROOT / "docs" / "files.md").read_text(encoding="utf-8")
    columns = [*pd.read_csv("a/evaluations.csv"), *pd.read_csv("a/losses.csv"), *episodes]
    assert [name for name in [*summary, *columns] if f"`{name}`" not in manual] == []


def test_solve_gives_the_exact_answer():
    assert "Shortest path: 6 moves" in run("maze --maze two-pits --solve --out a").out
    assert summary_of("a")["shortest_path_length"] == 6
    assert summary_of("a")["optimal_value"] == pytest.approx(0.59049)
    assert Path("a/report.png").exists()


def test_a_run_of_one_step_is_drawn_and_says_that_it_is_unsolved():
    ended = run(f"maze {NETWORK} --agent c51 --driver python --steps 1 --pictures --out a")
    assert "Not solved" in ended.out
    assert "--steps" in ended.out
    assert summary_of("a")["updates"] == 0
    assert Path("a/report.png").exists()


def test_evaluations_can_be_switched_off():
    run(f"{TABLE} --eval-every 0 --out final")
    run(f"{TABLE} --eval-episodes 0 --out none")
    assert not list(Path().glob("*/evaluations.csv"))
    assert summary_of("final")["greedy_return"] is not None
    assert summary_of("none")["greedy_return"] is None


def test_stop_at_ends_the_run_early():
    run(f"{TABLE} --slip 0 --steps 100000 --eval-every 500 --stop-at 1 --out a")
    scores = pd.read_csv("a/evaluations.csv")
    assert scores["greedy_return"].tolist().index(1) == len(scores) - 1
    assert summary_of("a")["steps"] == scores["step"].max() < 100000


@pytest.mark.parametrize("driver", ["fused", "python"])
def test_fault_19_evaluating_changes_nothing_and_uses_no_noise(driver):
    command = f"maze {NETWORK} --agent noisy --slip 0.2 --driver {driver}"
    run(f"{command} --eval-every 10 --out often")
    run(f"{command} --eval-every 0 --out never")
    assert differences(Path("often"), Path("never")) == ["best", "evaluations.csv"]
    last_along_the_way = pd.read_csv("often/evaluations.csv").iloc[-1]
    for name in ("greedy_return", "learned_value"):
        assert summary_of("often")[name] == pytest.approx(last_along_the_way[name], abs=1e-11)


@pytest.mark.parametrize(("driver", "steps"), [("fused", 200), ("python", 200), ("python", 41)])
def test_a_diverging_run_stops_with_advice(driver, steps):
    flags = f"--agent prioritized --lr 1e30 --lr-decay 1 --driver {driver} --steps {steps}"
    flags += " --optimism 0 --random-starts 0.5"
    assert "lower the learning rate" in failure(f"maze {NETWORK} {flags} --time-limit 5 --out a")
    assert pd.read_csv("a/episodes.csv")["step"].max() > 35
    assert not Path("a/summary.json").exists()


def test_the_python_driver_takes_over_where_xla_cannot_compile(monkeypatch):
    from agents.fused.driver import FusedDriver
    from agents.plumbing.errors import GraphFailed
    from agents.tf1 import tf

    def fail(*_, **__):
        raise tf.errors.UnimplementedError(None, None, "no compiler\nfor this platform")

    def fail_plainly(*_):
        raise GraphFailed("no compiler")

    command = f"maze {NETWORK} --horizon 300"
    run(f"{command} --driver python --steps 300 --out python")
    run(f"{command} --out begun-fused")
    monkeypatch.setattr(FusedDriver, "_run_loop", fail_plainly)
    monkeypatch.setattr("agents.fused.driver._compile_square", fail)
    monkeypatch.setattr(learners._compiled, "key", None, raising=False)

    assert run(f"{command} --out a").err.count("the Python driver takes over") == 1
    assert "XLA" not in run("maze --resume a --steps 300").err
    assert differences(Path("a"), Path("python")) == []

    ended = run("maze --resume begun-fused --steps 300")
    assert "the Python driver takes over" in ended.err
    assert "at an episode's start" in ended.err
    assert config_of("a")["driver"] == config_of("begun-fused")["driver"] == "python"


@pytest.mark.parametrize("agent", ["q-learning", "double-q"])
@pytest.mark.parametrize("maze", ["classic", "two-pits", "dyna", "cliff", "risky"])
def test_tables_converge_to_the_exact_q(agent, maze):
    is_noisy = maze == "risky"
    flags = f"--lr 1 --lr-decay 1 --lr-power {0.8 * is_noisy} --epsilon 1 --random-starts 1"
    run(f"maze --maze {maze} --agent {agent} {flags} --steps 1000000 --no-pictures --out a")
    mdp = make_plan(MazeTask, {"maze": maze}).task.mdp
    errors = (TabularAgent.load("a").table() - solve(mdp).q)[~mdp.maze.terminal]
    assert np.abs(errors).max() < (0.05 if is_noisy else 1e-6)


def test_tensorboard_gets_the_graph_and_each_step_once():
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run(f"maze {NETWORK} --agent rainbow --driver python --tensorboard --out a")
    assert attempt("maze --resume a --steps 300").status == 0
    board = events.EventAccumulator("a/tensorboard").Reload()
    assert [point.step for point in board.Scalars("evaluations/greedy_return")] == [100, 200, 300]
    returns = [point.value for point in board.Scalars("episodes/return")]
    assert returns == pd.read_csv("a/episodes.csv")["return"].tolist()
    nodes = {node.name: node for node in board.Graph().node}
    boxes = {"inputs", "eval_net", "target_net", "q_target", "loss", "train", "copy_to_target"}
    assert {name.split("/")[0] for name in nodes} == boxes
    assert all(i.strip("^").split(":")[0] in nodes for node in nodes.values() for i in node.input)
