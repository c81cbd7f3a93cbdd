"""The programs in examples/ run, and learn."""

import importlib
import re
import runpy
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from probes import S_NEXT, S, table_agent

from agents import DQN
from agents.replay import Batch
from examples import boltzmann, layer_norm, munchausen, thermostat


def test_double_dqn_learns_the_starts_value():
    names = runpy.run_module("examples.double_dqn_maze")
    assert names["learned"] == pytest.approx(0.9**3, abs=0.01)


def test_the_file_from_scratch_is_short_and_its_update_is_the_agents():
    scratch = SimpleNamespace(**runpy.run_module("examples.double_dqn_from_scratch"))
    source = Path(scratch.__file__).read_text("utf-8")
    assert len(source.splitlines()) <= 120
    imported = set(re.findall(r"^(?:import|from) (\w+)", source, re.MULTILINE))
    assert imported == {"numpy", "tensorflow", "maze_env"}

    settings = {"double": True, "gamma": 0.9, "hidden": [20], "scale_rewards": False}
    agent, rng = DQN(Discrete(16), Discrete(4), **settings), np.random.default_rng(0)
    weights = {v.op.name: v for v in scratch.graph.get_collection("trainable_variables")}
    # The two nets must differ, or any target would do.
    first = {name: np.float32(rng.normal(0, 0.5, v.shape)) for name, v in weights.items()}
    with scratch.graph.as_default():
        scratch.session.run([weights[name].assign(first[name]) for name in weights])
    agent.variables.write(first)

    for _ in range(3):  # Adam's first step shows only the gradient's sign.
        s, a, s_next = rng.integers([[16], [4], [16]], size=(3, 32))
        r, done = rng.normal(size=32), rng.random(32) < 0.3
        inputs = [scratch.s, scratch.a, scratch.r, scratch.s_next, scratch.done]
        feed_dict = dict(zip(inputs, [s, a, r, s_next, done], strict=True))
        loss, _ = scratch.session.run([scratch.loss, scratch.train_op], feed_dict)
        batch = Batch(s[:, None], a, r, s_next[:, None], 0.9 * ~done, np.ones((32, 4)), np.ones(32))
        assert agent.net.train(agent.net.feed(batch, None, 0.005)).loss == pytest.approx(loss, 1e-5)
    theirs = agent.variables.read()
    for name, ours in scratch.session.run(weights).items():
        assert ours == pytest.approx(theirs[name], abs=1e-6)
        assert np.array_equal(ours, first[name]) == name.startswith("target_net")


def test_the_file_from_scratch_solves_the_maze():
    scratch = importlib.import_module("examples.double_dqn_from_scratch")
    scratch.train()
    assert len(scratch.greedy_path()) == 5 and scratch.greedy_path()[-1] == 10


def test_the_thermostats_step():
    env = thermostat.Thermostat(outside=0)
    env.temperature = 10
    assert [env.step(a)[1] for a in (1, 0)] == pytest.approx([-8, -9.2])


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
