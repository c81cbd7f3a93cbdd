"""The agent as a user's own loop sees it."""

from itertools import pairwise

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from probes import S_NEXT, S, Treadmill, no_layers, snapshot, table_agent

from agents import DQN
from agents.plumbing.errors import Diverged
from agents.python_driver import PythonDriver
from agents.settings import VARIANTS
from agents.tf1 import tf
from maze_env.env import MazeEnv

SPACES = (Box(0, 1, (2,)), Discrete(2))
ZEROS = [[0, 0], [0, 0]]


def in_maze(seed=0, **settings):
    env = MazeEnv(slip=0.1, time_limit=10)
    settings = {"hidden": (8,), "learn_start": 32, "target_every": 10, "memory": 200, **settings}
    agent = DQN(env.observation_space, env.action_space, seed=seed, **settings)
    return agent, PythonDriver(agent, env, seed)


def weights(agent, scope):
    variables = agent.get_state()["variables"]
    return [variables[f"{scope}/q/{name}"].tolist() for name in "wb"]


def test_fault_07_a_diverged_run_stops_and_leaves_the_priorities_whole():
    agent = table_agent(ZEROS, prioritized=True)
    agent.store_transition(S, 0, 1e30, S_NEXT, True)
    with pytest.raises(Diverged, match="lower the learning rate"):
        agent.update()
    assert agent.memory.tree.total == 1


@pytest.mark.parametrize("n_step", [1, 3])
def test_fault_10_a_time_limit_still_bootstraps(n_step):
    env = Treadmill()
    settings = {"gamma": 0.9, "lr": 0.05, "learn_start": 5, "target_every": 5, "n_step": n_step}
    agent = DQN(env.observation_space, env.action_space, seed=0, hidden=(8,), **settings)
    PythonDriver(agent, env).run(600)
    assert agent.q_values([0])[0, 0] == pytest.approx(10, abs=0.2)  # as termination: 3.6


def test_fault_16_exploration_tries_every_action_alike():
    agent = table_agent([[9, 0, 0, 0, 0]] * 2, epsilon=1)
    counts = np.bincount([agent.choose_action(S) for _ in range(5000)])
    assert counts / 5000 == pytest.approx([0.2] * 5, abs=0.03)


def test_fault_17_the_agent_is_more_random_early():
    agent, worse = table_agent([[1, 0]] * 2, horizon=500, explore_share=0.2, epsilon=0.1), []
    for _ in range(2):
        worse.append(np.mean([agent.choose_action(S) for _ in range(1000)]))
        for _ in range(100):
            agent.store_transition(S, 0, 0.0, S, False)
    assert worse == pytest.approx([0.5, 0.05], abs=0.06)


def test_fault_19_evaluation_uses_no_noise():
    agent = table_agent([[0, 0.01], [0.01, 0]], noisy=True, sigma=5)
    assert {agent.choose_action(S) for _ in range(50)} == {0, 1}
    assert agent.q_values([S])[0] == pytest.approx([0, 0.01])
    assert {tuple(agent.greedy_actions([S, S_NEXT])) for _ in range(50)} == {(1, 0)}


def test_fault_19_evaluation_changes_no_training():
    (left_alone, first), (watched, second) = (in_maze(**VARIANTS["rainbow"]) for _ in range(2))
    episodes = []
    for _ in range(20):
        episodes += second.run(5).tolist()
        for look in (watched.q_values, watched.greedy_actions, watched.distributions):
            look([S, S_NEXT])
    assert episodes == first.run(100).tolist()
    assert snapshot(watched) == snapshot(left_alone)


def test_fault_21_one_seed_gives_one_run():
    def run(seed):
        agent, driver = in_maze(seed, **VARIANTS["rainbow"])
        return driver.run(100).tolist(), snapshot(agent)

    first, again, other = map(run, (0, 0, 1))
    assert first == again
    assert first[0] != other[0] and first[1]["variables"] != other[1]["variables"]


def test_fault_22_the_graph_is_final_and_agents_are_independent():
    (trained, driver), (idle, _) = in_maze(), in_maze()
    before, operations = snapshot(idle), len(trained.net.graph.get_operations())
    driver.run(100)
    assert trained.net.graph.finalized
    assert len(trained.net.graph.get_operations()) == operations
    assert snapshot(idle) == before
    assert snapshot(trained)["variables"] != before["variables"]


def test_tensorflow_is_left_eager_and_global_seeds_alone():
    before = np.random.get_state()[1].tolist()
    in_maze()[1].run(40)
    assert tf.executing_eagerly() and (tf.constant(2) * 3).numpy() == 6
    assert not tf.get_default_graph().get_operations()
    assert np.random.get_state()[1].tolist() == before


def test_the_graph_has_the_scopes_of_the_tutorial():
    operations = DQN(*SPACES, double=True).net.graph.get_operations()
    assert {"eval_net", "target_net", "q_target"} <= {op.name.split("/")[0] for op in operations}
    in_target = {op.type for op in operations if op.name.startswith("q_target/")}
    assert {"Shape", "Range", "Pack", "GatherNd", "StopGradient"} <= in_target


@pytest.fixture(scope="module")
def plain_run():
    return losses_of_updates()


def losses_of_updates(**settings):
    """After the same transitions, so that only the update can differ."""
    agent, _ = in_maze(support=(-2, 2), lr=0.05, **settings)
    rng = np.random.default_rng(0)
    for s, s_next in pairwise(rng.normal(size=(41, 2))):
        agent.store_transition(s, rng.integers(4), 3 * rng.normal(), s_next, False)
    return [agent.update() for _ in range(20)]


@pytest.mark.parametrize(
    "change",
    [
        *({name: True} for name in ("double", "prioritized", "dueling", "noisy", "distributional")),
        {"n_step": 3},
        {"optimizer": "rmsprop"},
        {"clip_norm": 0.01},
        {"init": "classic"},
        {"normalize": False},
        {"scale_rewards": False},
        {"lr_decay": 0.1, "horizon": 50},
    ],
    ids=str,
)
def test_fault_24_every_switch_changes_the_update(plain_run, change):
    assert losses_of_updates(**change) != pytest.approx(plain_run, rel=1e-4)


def test_fault_24_an_update_sets_priorities_and_the_next_draws_by_them():
    agent = table_agent(ZEROS, prioritized=True, alpha=0.5, beta=1, batch_size=4, lr=1e-9)
    for r in (0.99, -8.99):
        agent.store_transition(S, 0, r, S_NEXT, True)
    assert agent.update() == pytest.approx((0.99**2 + 8.99**2) / 2)
    assert agent.memory.tree.priorities(np.arange(2)) == pytest.approx([1, 3])
    assert agent.update() == pytest.approx((0.99**2 + 3 * 8.99**2 / 3) / 4)  # drawn 1:3


@pytest.mark.parametrize(
    ("centred", "q"), [(True, [[4, 6], [-3, 17]]), (False, [[6, 8], [17, 37]])]
)
def test_fault_24_dueling_adds_value_and_advantage(centred, q):
    agent = DQN(*SPACES, network=no_layers, dueling=True, streams=False, centred=centred)
    agent.variables.write(
        {"eval_net/value/w": [[5], [7]], "eval_net/advantage/w": [[1, 3], [10, 30]]}
    )
    assert agent.q_values([S, S_NEXT]).tolist() == q


def test_fault_24_weight_noise_is_factorised():
    net = table_agent([[1, 2], [3, 4]], noisy=True).net
    noise = [4, -9, 1, -16]  # f(ε) is 2 and −3 for the inputs, 1 and −4 for the outputs
    q = net.run(net.q, {net.batch.s: [S, S_NEXT], net.noise: noise})
    added = 0.5 / np.sqrt(2) * np.outer([2 + 1, -3 + 1], [1, -4])  # the 1 is the bias
    np.testing.assert_allclose(q, np.array([[1, 2], [3, 4]]) + added, rtol=1e-5)


def test_the_two_nets_draw_their_noise_apart():
    agent = table_agent([[0], [0]], noisy=True, gamma=1, lr=1e-9)
    agent.store_transition(S, 0, 0.0, S, False)
    assert np.mean([agent.update() for _ in range(20)]) > 0.01  # shared noise would cancel out


@pytest.mark.parametrize(("noise_per", "most_actions"), [("step", 2), ("episode", 1)])
def test_acting_noise_lasts_a_step_or_an_episode(noise_per, most_actions):
    agent, episodes = table_agent(ZEROS, noisy=True, noise_per=noise_per), []
    for _ in range(20):
        episodes.append(set())
        for step in range(5):
            episodes[-1].add(a := agent.choose_action(S))
            agent.store_transition(S, a, 0.0, S, False, truncated=step == 4)
    assert max(map(len, episodes)) == most_actions
    assert set.union(*episodes) == {0, 1}


def test_updates_and_target_copies_keep_their_schedule():
    agent = table_agent(ZEROS, learn_start=4, learn_every=3, learn_repeats=2, target_every=4)
    learned, copied, target = [], [], weights(agent, "target_net")
    for step in range(1, 17):
        agent.store_transition(S, 0, 1.0, S_NEXT, False)
        if agent.learn() is not None:
            learned.append(step)
        if weights(agent, "target_net") != target:
            copied.append(step)
            target = weights(agent, "eval_net")
    assert (learned, copied, agent.updates) == ([6, 9, 12, 15], [9, 15], 8)


def test_normalizing_makes_the_agent_blind_to_units():
    def values(scale, shift):
        agent = DQN(*SPACES, seed=0, normalize=True, learn_start=32)
        states = np.random.default_rng(0).normal(size=(40, 2)) * scale + shift
        for s in states:
            agent.store_transition(s, 0, 1.0, s, False)
            agent.learn()
        return agent.q_values(states)

    np.testing.assert_allclose(values([1000, 0.01], [-500, 0.02]), values(1, 0), atol=1e-3)


def test_misuse_is_named():
    agent = table_agent(ZEROS)
    with pytest.raises(ValueError, match="memory is empty"):
        agent.update()
    with pytest.raises(ValueError, match="only a distributional agent"):
        agent.distributions([S])
    with pytest.raises(ValueError, match="does not go with a distributional"):
        DQN(*SPACES, distributional=True, target=lambda batch, *_: batch.r)
