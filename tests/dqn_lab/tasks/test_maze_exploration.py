"""Learning from the start cell, and what a run shows of it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import (
    NETWORK,
    ROOT,
    config_of,
    in_empty_folder,  # noqa: F401
    run,
    summary_of,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from agents import checkpoint
from dqn_lab.runs.plan import make_plan
from dqn_lab.tasks.maze.history import MOST_FRAMES, History
from dqn_lab.tasks.maze.task import MazeTask
from maze_env.env import MazeEnv
from maze_env.readers import load_maze
from maze_env.solver import expected_return

TABLE = "maze --agent q-learning --no-pictures"


def visits_of(folder):
    return checkpoint.read(folder)["run"]["task"]["visits"]["counts"]


@pytest.mark.parametrize("agent", ["double", "rainbow", "double-q"])
@pytest.mark.parametrize("maze", ["classic", "cliff", "random:31x31"])
def test_training_begins_on_the_start_cell_and_has_time_to_reach_the_goal(maze, agent):
    plan = make_plan(MazeTask, {"maze": maze, "agent": agent})
    options = plan.task.options
    assert (options.random_starts, options.time_limit > plan.task.maze.states) == (0, True)
    assert agent == "double-q" or plan.settings.hidden


def test_the_direct_path_is_what_solves_a_large_maze():
    command = "maze --maze random:21x21 --steps 40000 --no-pictures"
    assert "Solved" in run(command).out
    *_, outcome, advice, _ = run(f"{command} --direct-lr 0").out.splitlines()
    assert outcome.startswith("Not solved")
    assert "--direct-lr 0.5" in advice


@pytest.mark.parametrize(
    "flags", [f"{NETWORK} --observation coords", NETWORK, "--agent double-q --steps 200 --seed 1"]
)
def test_both_drivers_count_each_step_once(flags):
    for driver in ("fused", "python"):
        run(f"maze {flags} --epsilon 1 --no-pictures --explain --driver {driver} --out {driver}")
    counts, episodes = visits_of("fused"), pd.read_csv("fused/episodes.csv")
    assert counts.tolist() == visits_of("python").tolist()
    won, lost = (episodes[episodes["return"] == paid] for paid in (1, -1))
    assert (counts.sum(), counts[10], counts[6]) == (200, len(won), len(lost))
    for driver in ("fused", "python"):
        assert summary_of(driver)["first_goal_step"] == won["step"].iloc[0]


@pytest.mark.parametrize("driver", ["fused", "python"])
def test_a_resumed_or_evaluated_run_keeps_its_history(driver):
    command = f"{TABLE} --maze dyna --driver {driver} --eval-every 100 --horizon 3000"
    run(f"{command} --steps 3000 --out whole")
    run(f"{command} --steps 1234 --out parts")
    run("maze --resume parts --steps 3000")
    run("maze --evaluate parts --out scored")
    assert visits_of("parts").tolist() == visits_of("whole").tolist()
    assert summary_of("scored")["first_goal_step"] == summary_of("whole")["first_goal_step"] > 0
    assert Image.open("scored/learning.gif").n_frames == 30


def test_a_run_from_an_earlier_format_claims_no_first_goal():
    shutil.copytree(ROOT / "tests/format_2/dqn_run", "a")
    assert "reached the goal" not in run("maze --resume a --steps 200 --pictures").out
    assert "first_goal_step" not in summary_of("a")
    config = config_of("a")
    assert (config["random_starts"] > 0, config["optimism"], config["direct_lr"]) == (True, 0, 0)


def test_a_run_that_never_reached_the_goal_says_so():
    ended = run(f"{TABLE} --maze random:201x171 --steps 100 --pictures --out a")
    assert "Training never reached the goal" in ended.out
    assert (summary_of("a")["first_goal_step"], summary_of("a")["solved_step"]) == (None, None)
    assert Image.open("a/learning.gif").n_frames == 50


def test_random_starts_are_named():
    assert "25% random starts" in run(f"{TABLE} --random-starts 0.25").out


def test_seeds_are_solved_from_the_evaluation_after_their_last_unsolved_one():
    ended = run(f"{TABLE} --maze dyna --steps 20000 --seeds 2 --out a")
    steps = []
    for folder in Path("a").glob("seed-*"):
        log = pd.read_csv(folder / "evaluations.csv")
        steps.append(log.query("solved == 0")["step"].max() + 400)
        assert summary_of(folder)["solved_step"] == steps[-1]
    assert summary_of("a")["solved_step"] == np.mean(steps)
    assert f"solved: 2 of 2\n  steps until solved: {np.mean(steps):,.0f}" in ended.out


def test_a_long_history_keeps_evenly_spread_frames():
    history = History(load_maze("classic"))
    for step in range(1, 1001):
        history.add(step, np.zeros(16), np.zeros(16), False)
    steps = [frame.step for frame in history.frames]
    assert (len(steps), steps[0], steps[-1]) == (MOST_FRAMES, 1, 1000)
    assert np.diff(steps).max() < 3 * 1000 / MOST_FRAMES


def return_by_backward_induction(mdp, policy, time_limit):
    v, ways = np.zeros(len(policy)), mdp.next_states[np.arange(len(policy)), policy]
    for _ in range(time_limit):
        v = np.where(mdp.maze.terminal, 0, (mdp.reward + v)[ways] @ mdp.chances)
    return v[mdp.maze.start_state]


@given(st.integers(0, 999), st.floats(0.01, 1), st.integers(1, 60))
def test_the_expected_return_is_exact_with_a_stage_for_each_step(seed, slip, time_limit):
    mdp = MazeEnv("two-pits", rewards="cost", slip=slip).mdp
    policy = np.random.default_rng(seed).integers(4, size=16)
    exact = return_by_backward_induction(mdp, policy, time_limit)
    assert expected_return(mdp, policy, time_limit, 200) == pytest.approx(exact, abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_the_expected_return_is_within_a_hundredth_with_few_stages(seed):
    mdp = MazeEnv("dyna", rewards="cost", slip=0.6).mdp
    policy = np.random.default_rng(seed).integers(4, size=mdp.maze.states)
    exact = return_by_backward_induction(mdp, policy, 2000)
    assert expected_return(mdp, policy, 2000, 30) == pytest.approx(exact, rel=0.01)
