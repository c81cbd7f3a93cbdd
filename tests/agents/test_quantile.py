"""QR-DQN, against values worked out by hand and against a known distribution."""

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from probes import S_NEXT, S, table_agent
from scipy import optimize, stats

from agents import DQN
from agents.quantile import levels

QR = {"quantile": True, "atoms": 2, "scale_rewards": False}


@pytest.mark.parametrize(("double", "loss"), [(False, 2.0), (True, 0.640625)])
def test_the_loss_on_two_quantiles(double, loss):
    """θ = [0, 2] at τ = [¼, ¾]. The target net's choice gives y = [3, 5], and the other [0.5, 3].

    The first: (¼·2.5 + ¼·4.5)/2 + (¾·0.5 + ¾·2.5)/2 = 2. Huber's loss is |δ| − ½ beyond 1.
    The second: (¼·⅛ + ¼·2.5)/2 + (¼·1 + ¾·0.5)/2 = 0.640625.
    """
    eval_net = [[[0, 2], [9, 9]], [[0, 0], [1, 1]]]
    target_net = [[[7, 7], [7, 7]], [[4, 8], [-1, 4]]]
    agent = table_agent(eval_net, target_net, **QR, gamma=0.5, double=double)
    agent.store_transition(S, 0, 1.0, S_NEXT, False)
    assert agent.update() == pytest.approx(loss)


def test_risk_takes_off_the_standard_deviation():
    rows = [[[-1, 5], [1, 1]], [[0, 0], [0, 0]]]  # means 2 and 1, deviations 3 and 0
    assert table_agent(rows, **QR, risk=0.3).greedy_actions([S]).tolist() == [0]
    assert table_agent(rows, **QR, risk=0.4).greedy_actions([S]).tolist() == [1]


@pytest.mark.parametrize("kappa", [0.01, 1.0])
def test_the_quantiles_of_a_known_reward_are_as_true_as_hubers_loss_allows(kappa):
    rewards = stats.expon.ppf(levels(500))
    settings = {"atoms": 5, "kappa": kappa, "memory": 500, "batch_size": 256, "lr": 0.02}
    agent = DQN(
        Discrete(1), Discrete(1), seed=0, hidden=[4], **QR | settings, lr_decay=0.01, horizon=1200
    )
    for r in rewards:
        agent.store_transition(0, 0, r, 0, True)
    for step in range(1500):
        agent.draws.head_start = step - 500  # The learning rate falls.
        agent.update()

    def pull(theta, tau):
        return np.where(rewards < theta, 1 - tau, tau) @ np.clip(rewards - theta, -kappa, kappa)

    balanced = [optimize.brentq(pull, 0, 9, tau) for tau in levels(5)]
    assert agent.quantiles([0])[0, 0] == pytest.approx(balanced, abs=0.03)
    off = np.abs(balanced - stats.expon.ppf(levels(5))).max()
    assert off < 0.01 if kappa < 1 else off > 0.2
