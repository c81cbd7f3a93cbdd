"""Pendulum's dynamics, bins, ceiling and runner."""

from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from commands import (
    PENDULUM,
    config_of,
    finish,
    in_empty_folder,  # noqa: F401
    run,
    start,
    summary_of,
)
from PIL import Image

from agents import TabularAgent
from benchmarks.kills import differences
from dqn_lab.reports.plots import moving_average
from dqn_lab.runs.plan import make_plan
from dqn_lab.tasks.pendulum.dynamics import read_observation, swing, table_row, torque_of
from dqn_lab.tasks.pendulum.scoring import ceiling_return
from dqn_lab.tasks.pendulum.task import PendulumTask

BINS = (20, 30, 5)
both_drivers = pytest.mark.parametrize("driver", ["fused", "python"])


def test_the_dynamics_are_gymnasiums():
    env, rng = gymnasium.make("Pendulum-v1").unwrapped, np.random.default_rng(0)
    for angle, speed, torque in rng.uniform(-1, 1, (2000, 3)) * [np.pi, 8, 2]:
        env.state = np.array([angle, speed])
        seen, r, *_ = env.step(np.array([torque]))
        angle, speed, our_r = swing(angle, speed, torque)
        assert [np.cos(angle), np.sin(angle), speed] == pytest.approx(seen, abs=1e-6)
        assert our_r == pytest.approx(r)
        assert abs(angle) <= np.pi


def test_the_curves_ceiling_is_for_the_starts_of_the_curve():
    task = make_plan(PendulumTask, {}).task
    assert task.ceiling(200) == ceiling_return(5, 200, 2_000_000) > ceiling_return(5, 200) + 3


def test_the_ceiling_is_near_the_reference_and_follows_the_torques():
    assert ceiling_return(5, 200) == pytest.approx(-142, abs=3)
    assert ceiling_return(2, 200) < ceiling_return(5, 200)


def test_the_default_is_double_q_with_the_classic_settings():
    run("pendulum --eval-episodes 0 --no-pictures --out a")
    classic = {
        "agent": "double-q", "double": True, "angle_bins": 20, "speed_bins": 30, "torques": 5,
        "first_values": [-2, 2], "gamma": 0.9, "lr": 0.1, "lr_decay": 1, "lr_power": 0,
        "epsilon": 0.05, "epsilon_rule": "episodes", "episodes": 5000, "steps": 1_000_000,
    }  # fmt: skip
    assert {name: config_of("a")[name] for name in classic} == classic
    assert torque_of(np.arange(5), 5).tolist() == [-2, -1, 0, 1, 2]
    episodes = pd.read_csv("a/episodes.csv")
    assert episodes["length"].tolist() == [200] * 5000
    assert episodes["return"][-500:].mean() > episodes["return"][:500].mean() + 400


def test_the_moving_average_is_centred_and_shrinks_at_both_ends():
    averages = moving_average(np.array([1, 2, 6, 1, 10, 1, 4]), 5)
    assert averages.tolist() == [1, 3, 4, 4, 4.4, 5, 4]


def test_the_score_is_gymnasiums_and_the_run_is_drawn():
    ended = run(f"{PENDULUM} --episodes 500 --eval-episodes 3 --pictures --out a")
    agent, env, earned = TabularAgent.load("a"), gymnasium.make("Pendulum-v1"), 0
    for seed in range(3):
        seen, _ = env.reset(seed=seed)
        for _ in range(200):
            (action,) = agent.greedy_actions([table_row(*read_observation(seen), BINS)])
            seen, r, *_ = env.step(np.float32([action - 2]))
            earned += r
    summary = summary_of("a")
    assert summary["greedy_return"] == pytest.approx(earned / 3)
    assert summary["greedy_return"] < summary["ceiling_return"]
    assert f"(ceiling: {summary['ceiling_return']:.1f})" in ended.out
    assert Image.open("a/policy.gif").n_frames > 10
    assert Path("a/report.png").exists()


@both_drivers
def test_fault_10_the_last_step_of_an_episode_bootstraps(driver):
    """Values begin at a million, and one that did not bootstrap would fall to 0 or below."""
    run(
        f"{PENDULUM} --driver {driver} --episodes 3 --first-values 1e6,1e6 --lr 1 --gamma 1 --out a"
    )
    assert TabularAgent.load("a").tables.min() > 1e6 - 600 * 17


@both_drivers
def test_fault_16_exploration_tries_every_torque(driver):
    run(f"{PENDULUM} --driver {driver} --epsilon 1 --out a")
    shares = TabularAgent.load("a").visits.sum(axis=(0, 1)) / 2000
    assert shares == pytest.approx([0.2] * 5, abs=0.04)


@pytest.mark.parametrize("rule", ["episodes", "linear --epsilon-start 1"])
def test_fault_17_exploration_is_greatest_early(rule):
    def other_actions(episodes):
        flags = f"--epsilon-rule {rule} --horizon 200000 --angle-bins 1 --speed-bins 1"
        run(f"{PENDULUM} {flags} --lr 1e-12 --episodes {episodes} --out {episodes}")
        agent = TabularAgent.load(str(episodes))  # its greedy action never changes
        return agent.steps - agent.visits[:, 0, agent.table().argmax()].sum()

    assert other_actions(1) / 200 == pytest.approx(0.8, abs=0.1)
    assert (other_actions(1020) - other_actions(1000)) / 4000 == pytest.approx(0.04, abs=0.015)


def test_fault_18_edge_values_fall_in_the_bins():
    assert table_row(*read_observation([1.0000001, 0, 0]), BINS) == 10 * 30 + 15
    assert table_row(*read_observation([-1.0000001, 0, 8]), BINS) == 599
    corners = [table_row(angle, speed, BINS) for angle in (-np.pi, np.pi) for speed in (-8.0, 8.0)]
    assert corners == [0, 29, 570, 599]


@both_drivers
def test_fault_19_evaluating_leaves_the_tables_alone(driver):
    run(f"{PENDULUM} --driver {driver} --out never")
    run(f"{PENDULUM} --driver {driver} --eval-episodes 3 --eval-every 333 --out often")
    assert differences(Path("never"), Path("often")) == ["best", "evaluations.csv"]


@both_drivers
def test_fault_21_one_seed_gives_one_run(driver):
    for folder, seed in (("a", 1), ("again", 1), ("other", 2)):
        run(f"{PENDULUM} --driver {driver} --seed {seed} --out {folder}")
    assert differences(Path("a"), Path("again")) == []
    assert "episodes.csv" in differences(Path("a"), Path("other"))


def test_the_same_lines_run_without_the_compiler():
    ended = finish(start(f"{PENDULUM} --out plain", {"NUMBA_DISABLE_JIT": "1"}))
    assert ended.status == 0, ended.err
    run(f"{PENDULUM} --out compiled")
    for folder in ("plain", "compiled"):  # each goes on from what the other kind saved
        variables = {"NUMBA_DISABLE_JIT": "1" if folder == "compiled" else "0"}
        ended = finish(start(f"pendulum --resume {folder} --episodes 12", variables))
        assert ended.status == 0, ended.err
    plain, compiled = (TabularAgent.load(folder).tables for folder in ("plain", "compiled"))
    assert plain == pytest.approx(compiled, abs=1e-6)
