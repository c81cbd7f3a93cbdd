"""Targets, losses and heads, with decoy values that a wrong selector would pick."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from probes import S_NEXT, S, table_agent

from agents import DQN, networks, targets
from agents.replay import Batch
from agents.settings import VARIANTS
from agents.tf1 import tf

EVAL, TARGET = [[9, 0], [1, 2]], [[70, 80], [10, 5]]


def target_used(agent, r=0.0, terminated=False, truncated=False, mask=None):
    """y, from the loss of an update on action 1, whose Q at `S` is 0."""
    agent.store_transition(S, 1, r, S_NEXT, terminated, truncated, mask)
    return agent.update() ** 0.5


@pytest.mark.parametrize(("double", "y"), [(True, 4.5), (False, 9)])
def test_fault_08_double_dqn_picks_with_the_eval_net_at_the_next_state(double, y):
    assert target_used(table_agent(EVAL, TARGET, double=double)) == pytest.approx(y)


@pytest.mark.parametrize("double", [False, True])
def test_fault_09_only_termination_stops_bootstrapping(double):
    def y(**end):
        return target_used(table_agent([[0, 0], [10, 10]], double=double), r=1, **end)

    assert (y(terminated=True), y(truncated=True)) == pytest.approx((1, 10))


@pytest.mark.parametrize(("double", "y"), [(True, 0.9 * 5), (False, 0.9 * 10)])
def test_a_masked_action_never_enters_a_target(double, y):
    agent = table_agent([[0, 0, 0], [1, 2, 99]], [[0, 0, 0], [10, 5, 99]], double=double)
    assert target_used(agent, mask=[1, 1, 0]) == pytest.approx(y)


def test_a_masked_action_loses_even_to_negative_values():
    agent = table_agent([[0, 0], [-10, 5]])
    assert target_used(agent, r=10, mask=[1, 0]) == pytest.approx(1, abs=1e-5)


def test_one_graph_gives_the_double_target_at_any_batch_size():
    rng, space = np.random.default_rng(0), Box(-9, 9, (3,))
    agent, other = (DQN(space, Discrete(5), seed=seed, double=True) for seed in (0, 1))
    weights = other.variables.read()
    agent.variables.write({k: w for k, w in weights.items() if k.startswith("target_net")})
    for size in (1, 7, 32):
        s, s_next = rng.normal(0, 3, (2, size, 3))
        a, r, discount = rng.integers(5, size=size), rng.normal(size=size), rng.random(size)
        batch = Batch(s, a, r, s_next, discount, np.ones((size, 5)), np.ones(size))
        errors = agent.net.run(agent.net.update.errors, agent.net.feed(batch, None, 0.0))

        rows, a_next = np.arange(size), agent.q_values(s_next).argmax(axis=1)
        y = r + discount * other.q_values(s_next)[rows, a_next]
        np.testing.assert_allclose(errors, y - agent.q_values(s)[rows, a], atol=1e-5)
    assert (a_next != other.q_values(s_next).argmax(axis=1)).any()


@pytest.mark.parametrize("variant", ["dqn", "double", "rainbow"])
def test_no_gradient_reaches_the_target_net_or_the_next_state(variant, monkeypatch):
    monkeypatch.setattr(tf.Graph, "finalize", lambda graph: None)
    net = DQN(Box(0, 1, (2,)), Discrete(2), **VARIANTS[variant]).net
    with net.graph.as_default():
        blocked = tf.gradients(
            net.update.loss, [*tf.trainable_variables("target_net"), net.batch.s_next]
        )
        flowing = tf.gradients(net.update.loss, tf.trainable_variables("eval_net"))
    assert len(blocked) == len(flowing) + 1 > 1
    assert all(g is None for g in blocked) and all(g is not None for g in flowing)


def test_fault_06_weights_do_not_broadcast():
    with tf.Graph().as_default(), tf.Session() as session:
        losses = tf.constant([1.0, 3.0])
        assert session.run(targets.weighted_mean(losses, tf.constant([1.0, 0.0]))) == 0.5
        with pytest.raises(ValueError, match=r"[Ss]hape"):
            targets.weighted_mean(losses, tf.constant([[1.0], [0.0]]))


def test_fault_06_the_agents_loss_weighs_each_transition():
    net, zeros = table_agent([[0, 0], [0, 0]]).net, np.zeros(2)
    batch = Batch([S, S], [0, 1], np.sqrt([1, 3]), [S, S], zeros, np.ones((2, 2)), [1, 0])
    assert net.run(net.update.loss, net.feed(batch, None, 0.0)) == pytest.approx(0.5)


@pytest.mark.parametrize(("r", "loss"), [(0.5, 0.125), (-3, 2.5)])
def test_hubers_loss_is_square_near_zero_and_straight_beyond(r, loss):
    agent = table_agent([[0, 0], [0, 0]], loss="huber")
    agent.store_transition(S, 0, r, S_NEXT, True)
    assert agent.update() == pytest.approx(loss)


def test_fault_15_dueling_centres_over_actions_not_over_the_batch():
    with tf.Graph().as_default(), tf.Session() as session:
        q = networks.dueling(tf.zeros([2, 1]), tf.constant([[1.0, 3], [10, 30]]), centred=True)
        assert session.run(q).tolist() == [[-1, 1], [-10, 10]]
