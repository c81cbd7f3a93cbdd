"""Going on with a saved agent under other settings, and soft target updates."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from probes import S_NEXT, S, table_agent

from agents import DQN
from agents.plumbing.errors import SettingError

STATES = np.float32([[100], [150]])


def feed(agent, steps):
    for step in steps:
        agent.store_transition([100.0 + step], 0, float(step), [101.0 + step], False)
        agent.learn()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    settings = {"hidden": [4], "memory": 40, "learn_start": 20, "horizon": 60, "lr_decay": 0.1}
    agent, folder = (
        DQN(Box(0, 999, (1,)), Discrete(2), **settings),
        tmp_path_factory.mktemp("saved"),
    )
    feed(agent, range(50))
    agent.save(folder)
    return folder, agent.q_values(STATES)


def test_a_new_epsilon_and_learning_rate_hold_at_once(saved):
    agent = DQN.load(saved[0], epsilon=0.1, lr=1e-4, tau=0.01, optimizer="rmsprop", double=True)
    assert agent.q_values(STATES).tolist() == saved[1].tolist()
    assert (agent.settings.epsilon_at(0), agent.settings.lr_at(50)) == (0.1, 1e-4)
    assert (agent.steps, agent.settings.target_every) == (50, 1)
    assert np.isfinite(agent.update())


@pytest.mark.parametrize(("memory", "kept"), [(5, range(45, 50)), (99, range(10, 50))])
def test_another_memory_takes_the_newest_steps_and_the_scales_stay(saved, memory, kept):
    agent = DQN.load(saved[0], memory=memory, prioritized=True, learn_start=8, learn_every=999)
    assert agent.memory.arrays.r[: agent.steps].tolist() == list(kept)
    assert agent.memory.tree.total == len(kept)
    assert agent.draws.for_learning(agent.steps).lr == pytest.approx(0.00025)  # as at step 50
    feed(agent, range(50, 70))
    assert agent.q_values(STATES).tolist() == saved[1].tolist()


@pytest.mark.parametrize("change", [{"hidden": [5]}, {"dueling": True}, {"normalize": False}])
def test_weights_that_do_not_fit_are_refused(saved, change):
    with pytest.raises(SettingError, match=f"{next(iter(change))} .* the saved weights fit only"):
        DQN.load(saved[0], **change)


def test_tau_moves_the_target_net_that_share_of_the_way_at_each_update():
    agent = table_agent([[4, 8], [0, 0]], [[0, 4], [0, 0]], tau=0.25, lr=1e-9)
    agent.store_transition(S, 0, 0.0, S_NEXT, False)
    for expected in ([1, 5], [1.75, 5.75]):
        agent.update()
        (weights,) = agent.variables.read("target_net/q/w").values()
        assert weights[0] == pytest.approx(expected)
