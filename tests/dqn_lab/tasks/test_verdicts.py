"""A verdict follows from what happened, and advice from its cause."""

import numpy as np
import pandas as pd
import pytest
from commands import (
    in_empty_folder,  # noqa: F401
    run,
    summary_of,
)
from matplotlib.figure import Figure

from dqn_lab.reports import plots
from maze_env.env import MazeEnv
from maze_env.readers import parse_maze
from maze_env.solver import goal_chance

TABLE = "maze --agent q-learning --no-pictures"


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--maze dyna --random-starts 0 --time-limit 5", "before the goal can be reached"),
        ("--maze dyna --steps 50", "more steps (--steps 220000)"),
        ("--maze dyna --random-starts 0 --epsilon 0 --epsilon-start 0 --steps 99", "--epsilon"),
        ("--maze random:21x21 --gamma 0.1", "--gamma 0.99"),
    ],
)
def test_case_03_the_advice_fits_the_cause(flags, advice):
    *_, outcome, said, _ = run(f"{TABLE} {flags}").out.splitlines()
    assert outcome.startswith("Not solved")
    assert advice in said
    assert "--agent" not in said


@pytest.mark.parametrize("gamma", [0, 0.3, 0.7])
def test_case_26_a_policy_that_never_arrives_has_not_solved_the_maze(gamma):
    ended = run(f"{TABLE} --maze random:21x21 --slip 0.1 --gamma {gamma} --steps 1 --out a")
    assert "never reaches the goal" in ended.out
    summary = summary_of("a")
    assert (summary["solved"], summary["nearly_solved"], summary["goal_chance"]) == (
        False,
        False,
        0,
    )


def test_case_27_a_nearly_optimal_policy_is_told_from_a_useless_one():
    command = f"{TABLE} --maze dyna --slip 0.2"
    assert "Nearly optimal" in run(f"{command} --steps 100000 --out good").out
    assert "Not solved" in run(f"{command} --steps 1 --out bad").out
    good, bad = summary_of("good"), summary_of("bad")
    assert good["goal_chance"] == 1
    assert 0 < good["regret"] == pytest.approx(good["optimal_value"] - good["policy_value"])
    assert (bad["goal_chance"], bad["regret"]) == (0, pytest.approx(bad["optimal_value"]))


def test_case_27_the_goal_chance_is_exact():
    """Going right arrives with 0.8, falls in with 0.1 and stays put with 0.1."""
    env = MazeEnv(parse_maze("SG\nH#"), slip=0.2)
    assert goal_chance(env.mdp, np.full(3, 2)) == pytest.approx([8 / 9, 1, 0])


@pytest.mark.parametrize("seed", range(5))
def test_case_27_the_goal_chance_is_where_the_chain_ends_up(seed):
    mdp = MazeEnv("two-pits", slip=0.3).mdp
    policy, states = np.random.default_rng(seed).integers(4, size=16), np.arange(16)
    chain = np.einsum("w,swt->st", mdp.chances, np.eye(16)[mdp.next_states[states, policy]])
    ended = np.linalg.matrix_power(chain, 2**20)[:, mdp.maze.state_at[2, 2]]
    assert goal_chance(mdp, policy) == pytest.approx(ended, abs=1e-8)


def test_case_28_curves_cover_seeds_that_stop_early():
    ended = run(f"{TABLE} --maze dyna --seeds 4 --stop-at 1 --eval-every 200 --out a")
    assert "4 of the runs reached --stop-at" in ended.out
    ends = [summary_of(f"a/seed-{seed}")["steps"] for seed in range(4)]
    last = pd.read_csv("a/results.csv").query("metric == 'greedy_return'").iloc[-1]
    assert (last["x"], last["value"]) == (max(ends), 1) != (min(ends), 1)

    ended = run("maze --resume a/seed-0 --steps 50000")
    assert "has reached --stop-at" in ended.err
    assert "more steps" not in ended.out
    run("maze --resume a/seed-0 --stop-at 2")
    assert summary_of("a/seed-0")["steps"] == 50000


def test_case_29_every_point_of_the_average_is_of_five_episodes():
    axes, log = (
        Figure().subplots(),
        pd.DataFrame({"step": range(7), "return": [1, 2, 6, 1, 10, 1, 4]}),
    )
    plots.returns(axes, {"episodes": log})
    averages = axes.lines[1].get_ydata()
    assert averages[np.isfinite(averages)].tolist() == [4, 4, 4.4]
