"""C51: the projection, the support, the loss and the risk setting."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probes import S_NEXT, S, Treadmill, table_agent

from agents import DQN, c51
from agents.plumbing.calibration import return_bounds
from agents.python_driver import PythonDriver


def project(returns, probabilities, z):
    return c51.project(*map(np.float32, ([returns], [probabilities], z))).numpy()[0]


def logits(*rows):
    return np.log(np.maximum(rows, 1e-30)).tolist()


def test_the_projections_worked_example():
    assert project([0.25, 7, 1], [0.8, 0.2, 0], [0, 1, 2]) == pytest.approx([0.6, 0.2, 0.2])


@pytest.mark.parametrize(
    ("support", "r", "atom"),
    [((-10, 10), 0, 25), ((0, 105), 200, 50), ((0, 105), 105, 50), ((0, 105), -1, 0)],
)
def test_fault_13_no_mass_is_lost_on_an_exact_atom_or_past_the_ends(support, r, atom):
    projected = project(np.full(51, r), np.full(51, 1 / 51), np.linspace(*support, 51))
    assert projected == pytest.approx(np.eye(51)[atom], abs=1e-6)


@given(st.lists(st.floats(-8, 8), min_size=2, max_size=51))
def test_the_projection_keeps_the_mass_and_the_clipped_mean(returns):
    z, p = np.linspace(-3, 5, len(returns)), np.random.default_rng(0).random(len(returns))
    projected = project(returns, p / p.sum(), z)
    assert projected.min() >= 0 and projected.sum() == pytest.approx(1, abs=1e-5)
    assert projected @ z == pytest.approx(np.average(np.clip(returns, -3, 5), weights=p), abs=1e-4)


def on_treadmill(**settings):
    env = Treadmill(reward=-1)
    agent = DQN(env.observation_space, env.action_space, seed=0, distributional=True, **settings)
    PythonDriver(agent, env).run(110)
    atoms, _ = agent.distributions([0])
    return atoms, agent.facts()["clipped_mass"]


def test_fault_14_the_default_support_covers_returns_not_rewards():
    atoms, clipped = on_treadmill(gamma=0.99)
    assert -200 < atoms[0] <= -100 and 0 <= atoms[-1] < 100
    assert clipped == 0


def test_fault_14_a_given_support_is_kept_and_its_clipped_mass_reported():
    atoms, clipped = on_treadmill(gamma=0.99, support=(-1, 1))
    assert atoms == pytest.approx(np.linspace(-1, 1, 51))
    assert clipped > 0.4  # −1 + 0.99·z lies below −1 for half the atoms


@given(st.lists(st.floats(-9, 9), max_size=50), st.floats(-99, 99), st.floats(0, 1))
def test_fault_14_the_bounds_hold_any_return(rewards, last, gamma):
    low, high = return_bounds(np.array(rewards), np.array([last]), gamma)
    assert low - 1e-9 <= sum(gamma**t * r for t, r in enumerate([*rewards, last])) <= high + 1e-9


THREE_ATOMS = {"distributional": True, "atoms": 3, "support": (0, 2)}


@pytest.mark.parametrize(
    ("settings", "mask", "target"),
    [
        ({}, None, [0.2, 0.8, 0]),  # the target net's best mean, 1.6
        ({"double": True}, None, [0.5, 0.5, 0]),  # the eval net's choice
        ({"risk": 2}, None, [0.5, 0.5, 0]),  # 1.6 − 2·0.8 is below a sure 1
        ({}, [0, 1], [0.5, 0.5, 0]),
    ],
)
def test_the_loss_is_the_cross_entropy_and_the_priority_the_kl(settings, mask, target):
    p = [0.1, 0.6, 0.3]
    eval_net = [logits(p, [0, 0, 1]), logits([1, 0, 0], [0, 0, 1])]
    target_net = [logits([1, 0, 0], [1, 0, 0]), logits([0.2, 0, 0.8], [0, 1, 0])]
    settings = {**THREE_ATOMS, "gamma": 0.5, "prioritized": True, "alpha": 1, **settings}
    agent = table_agent(eval_net, target_net, **settings)
    agent.store_transition(S, 0, 0.0, S_NEXT, False, next_action_mask=mask)

    assert agent.update() == pytest.approx(-np.dot(target, np.log(p)), rel=1e-5)
    kl = sum(m * math.log(m / q) for m, q in zip(target, p, strict=True) if m)
    assert agent.memory.tree.total == pytest.approx(kl + 0.01, abs=1e-5)


@pytest.mark.parametrize(("risk", "action"), [(0.5, 1), (-0.5, 0)])
def test_of_two_equal_means_the_risk_setting_picks(risk, action):
    rows = logits([0.5, 0, 0.5], [0, 1, 0])
    agent = table_agent([rows, rows], risk=risk, epsilon=0, epsilon_start=0, **THREE_ATOMS)
    assert agent.q_values([S])[0] == pytest.approx([1, 1])
    assert agent.choose_action(S) == agent.greedy_actions([S])[0] == action
