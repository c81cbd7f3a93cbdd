"""Learning does not depend on the units of rewards and inputs."""

import numpy as np
import pytest
from commands import (
    in_empty_folder,  # noqa: F401
    run,
    summary_of,
)
from gymnasium.spaces import Box, Discrete
from habits import Jackpot, Quiz, Salary
from hypothesis import given
from hypothesis import strategies as st

from agents import DQN, PythonDriver
from agents.plumbing.calibration import Moments

SMALL = {"seed": 0, "hidden": (32,), "lr": 0.01, "lr_decay": 0.05, "target_every": 20}


def trained(env, steps, **settings):
    agent = DQN(env.observation_space, env.action_space, **SMALL | {"horizon": steps} | settings)
    PythonDriver(agent, env, seed=0).run(steps)
    return agent


def questions(env):
    return [[env.offset + env.unit * answer, env.second] for answer in range(3)]


@given(st.lists(st.lists(st.floats(-1e6, 1e6), max_size=9), max_size=5).filter(any))
def test_moments_added_in_parts_are_those_of_the_whole(parts):
    moments, whole = Moments(1), np.concatenate(parts)
    for part in parts:
        moments.add(np.array(part))
    assert moments.mean == pytest.approx(whole.mean(), abs=1e-6)
    assert moments.variance == pytest.approx(whole.var(), rel=1e-9, abs=1e-6)


@pytest.mark.parametrize(
    "settings", [{}, {"prioritized": True, "loss": "huber"}, {"distributional": True}]
)
@pytest.mark.parametrize("pay", [1e-4, 1e4])
def test_case_10_values_come_out_in_the_environments_units(pay, settings):
    env = Quiz(pay)
    agent = trained(env, 700, gamma=0, **settings)
    assert agent.q_values(questions(env)) / pay == pytest.approx(np.eye(3), abs=0.15)


@pytest.mark.parametrize(
    "inputs",
    [
        {"second": 1.7e9},
        {"unit": 1e-6},
        {"unit": 1e7, "offset": -1e9},
        {"offset": 1e12, "wide": True},
    ],
    ids=str,
)
def test_case_11_huge_tiny_and_constant_inputs(inputs):
    env = Quiz(**inputs)
    assert trained(env, 700, gamma=0).greedy_actions(questions(env)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_case_11_an_input_that_only_begins_to_vary_later(unit):
    env = Quiz(unit=0)
    agent = DQN(
        env.observation_space, env.action_space, gamma=0, horizon=1500, epsilon=0.5, **SMALL
    )
    driver = PythonDriver(agent, env, seed=0)
    driver.run(200)
    env.unit = unit
    driver.run(1300)
    assert agent.greedy_actions(questions(env)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("settings", [{"distributional": True}, {"prioritized": True}])
@pytest.mark.parametrize("prize", [100, -1e6])
def test_case_12_a_large_reward_that_comes_late(prize, settings):
    q = trained(Jackpot(prize), 2000, **settings).q_values([0, 1])
    assert q == pytest.approx(np.array([[1, 1], [prize, prize]]), abs=0.05 * abs(prize))


def test_case_13_the_atoms_gather_where_the_returns_are():
    """The return is N(500/(1 − γ), 10²/(1 − γ²))."""
    agent = trained(Salary(), 3000, distributional=True, gamma=0.8)
    z, ((p,),) = agent.distributions([0])
    assert p @ z == pytest.approx(2500, abs=10)
    assert 1 / 1.5 < np.sqrt(p @ (z - p @ z) ** 2) / (10 / 0.6) < 1.5


def test_case_13_the_run_records_the_support_that_it_used():
    assert (
        "Support: " in run("gym habits:Salary-v0 --agent c51 --steps 99 --no-pictures --out a").out
    )
    z, _ = DQN.load("a").distributions([0])
    assert summary_of("a")["support"] == pytest.approx([z[0], z[-1]])


def test_case_05_a_memory_of_one_still_gets_the_input_scale():
    agent = DQN(Box(0, 99, (1,)), Discrete(2), memory=1, learn_start=50)
    for s in range(50):
        agent.store_transition([s], 0, 0.0, [s], False)
    scales = agent.get_state()["variables"]
    assert (*scales["centre"], *scales["spread"]) == pytest.approx((24.5, np.std(range(50))))


def test_an_observation_that_never_changes_leaves_the_hidden_layers_alive():
    agent = DQN(Box(0, 9, (1,)), Discrete(2), seed=0, learn_start=10)
    for step in range(200):
        agent.store_transition([7], step % 2, 1.0 + step % 2, [7], True)
        agent.learn()
    assert agent.q_values([[7]])[0] == pytest.approx([1, 2], abs=0.1)
