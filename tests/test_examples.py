"""The programs in examples/ run, and learn."""

import runpy
from functools import partial

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from probes import S_NEXT, S, table_agent

from agents import DQN
from examples import boltzmann, layer_norm, munchausen


def test_double_dqn_learns_the_starts_value():
    names = runpy.run_module("examples.double_dqn_maze")
    assert names["learned"] == pytest.approx(0.9**3, abs=0.01)


def test_double_q_swings_up():
    names = runpy.run_module("examples.double_q_pendulum")
    assert names["first"] < -900 and names["last"] > -550


def test_munchausens_target():
    """At τ = 1: log π(0 | s) = log ¼, and the next state's soft value is log(2 + 6)."""
    logs = np.log([[1, 3], [2, 6]]).tolist()
    for floor, bonus in ((-9, np.log(0.25)), (-1, -1)):
        loss = partial(munchausen.loss, temperature=1.0, alpha=0.5, floor=floor)
        agent = table_agent([[0.2, 9], [9, 9]], logs, loss=loss)
        agent.store_transition(S, 0, 1.0, S_NEXT, False)
        assert agent.update() == pytest.approx((1 + 0.5 * bonus + 0.9 * np.log(8) - 0.2) ** 2)


def test_boltzmanns_chances():
    """Q/T is log 1, log 3 and a masked 900, so the chances are ¼, ¾ and 0."""
    agent = table_agent([[0, 0.1 * np.log(3), 90], [0, 0, 0]], explore=boltzmann.explore)
    counts = np.bincount([agent.choose_action(S, [1, 1, 0]) for _ in range(1000)], minlength=3)
    assert (counts[1], counts[2]) == (pytest.approx(750, abs=45), 0)


def test_layer_normalisation():
    """The layer gives [1, 2, 6], with the mean 3 and the variance 14/3. Only the last survives."""
    agent = DQN(Discrete(1), Discrete(1), hidden=[3], network=layer_norm.network)
    weights = {"hidden_1/w": [[1, 2, 6]], "norm_1/gain": [2, 2, 2], "q/w": [[1], [1], [1]]}
    agent.variables.write({f"eval_net/{name}": w for name, w in weights.items()})
    assert agent.q_values([0]).item() == pytest.approx(2 * 3 / np.sqrt(14 / 3), rel=1e-5)
