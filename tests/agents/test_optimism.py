"""Optimistic first values, the direct path and Watkins's cut, against values worked out by hand."""

import numpy as np
import pytest
from gymnasium.spaces import Discrete

from agents import DQN

STATES = np.arange(3)


def make_agent(**settings):
    """Its layers give 0 and hardly learn, so Q is the optimism plus the direct path."""
    settings = {"gamma": 0.9, "lr": 1e-9, "scale_rewards": False, "direct_lr": 0.5, **settings}
    agent = DQN(Discrete(3), Discrete(2), seed=0, hidden=[4], memory=8, **settings)
    last_layers = agent.variables.read(r"(eval|target)_net/q/w")
    agent.variables.write({name: 0 * w for name, w in last_layers.items()})
    return agent


@pytest.mark.parametrize("scale_rewards", [False, True])
def test_every_value_begins_at_the_optimism(scale_rewards):
    agent = make_agent(optimism=7.0, scale_rewards=scale_rewards)
    assert agent.q_values(STATES) == pytest.approx(np.full((3, 2), 7.0))


def test_a_distribution_begins_on_the_atom_nearest_to_the_optimism():
    agent = make_agent(optimism=0.9, distributional=True, atoms=5, support=(-1, 3))
    others = 1 / (np.exp(8) + 4)
    assert agent.distributions([0])[1][0, 0] == pytest.approx(
        [others, others, 1 - 4 * others, others, others], rel=1e-4
    )


@pytest.mark.parametrize("batch_size", [1, 32])
@pytest.mark.parametrize(("direct_lr", "after"), [(0.5, -0.1), (0.25, 0.45)])
def test_the_direct_path_moves_one_value_as_a_table_would(direct_lr, after, batch_size):
    """The target is −1 + 0.9·1, however often the batch repeats the transition."""
    agent = make_agent(optimism=1.0, direct_lr=direct_lr, batch_size=batch_size)
    agent.store_transition(0, 1, -1.0, 1, False)
    agent.update()
    assert agent.q_values(STATES) == pytest.approx(np.array([[1, after], [1, 1], [1, 1]]), abs=1e-6)


@pytest.mark.parametrize(
    ("watkins_cut", "second_action", "r", "discount"),
    [(True, 1, 2.8, 0.81), (True, 0, 1.0, 0.9), (False, 0, 2.8, 0.81)],
)
def test_watkins_cut_ends_a_return_before_an_action_that_is_not_greedy(
    watkins_cut, second_action, r, discount
):
    agent = make_agent(n_step=2, watkins_cut=watkins_cut)
    agent.variables.write({"eval_net/direct/w": np.float32([[5, 0], [0, 5], [0, 0]])})
    agent.store_transition(0, 1, 1.0, 1, False)
    agent.store_transition(1, second_action, 2.0, 2, False)
    batch = agent.memory.batch(agent.steps, np.array([0]), np.ones(1))
    assert (batch.r[0], np.ravel(batch.discount)[0]) == pytest.approx((r, discount))
