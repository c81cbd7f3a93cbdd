"""The fused driver and the Python driver are one algorithm."""

import itertools
from copy import deepcopy
from dataclasses import asdict

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.taxi import TaxiEnv
from probes import snapshot

from agents import DQN, checkpoint, targets
from agents.fused.driver import FusedDriver
from agents.plumbing.errors import Diverged
from agents.python_driver import PythonDriver
from agents.settings import VARIANTS
from agents.tf1 import tf
from benchmarks.agreement import TOLERANCE, largest_gap, make_drivers, switched
from dqn_lab.cartpole import CartPoleSimulator

COVERING = [
    (0, 0, 0, 0, 0, 0),
    (1, 1, 1, 1, 1, 1),
    (1, 1, 1, 0, 0, 0),
    (1, 0, 0, 1, 1, 0),
    (0, 1, 0, 1, 0, 1),
    (0, 0, 1, 0, 1, 1),
]


def assert_same_episodes(fused, python):
    """XLA may round a noisy reward's last bit differently."""
    np.testing.assert_allclose(fused, python, rtol=0, atol=1e-12)


def test_the_covering_set_has_every_pair_of_switches_all_four_ways():
    for i, j in itertools.combinations(range(6), 2):
        assert len({(flags[i], flags[j]) for flags in COVERING}) == 4


@pytest.mark.parametrize(
    "settings",
    [
        *(pytest.param(switched(flags), id="".join(map(str, flags))) for flags in COVERING),
        pytest.param({"noisy": True, "noise_per": "episode"}, id="noise per episode"),
        pytest.param({"observation": "one-hot", "double": True, "lr_decay": 0.1}, id="one-hot"),
        pytest.param(
            {"observation": "one-hot", "noisy": True, "distributional": True, "risk": 1}, id="risk"
        ),
        pytest.param(
            {"observation": "one-hot", "optimism": 1.0, "direct_lr": 0.3, "prioritized": True}
            | {"n_step": 3, "watkins_cut": True},
            id="optimism",
        ),
        pytest.param(
            {"optimizer": "rmsprop", "loss": "huber", "clip_norm": 0.01, "normalize": True}
            | {"learn_every": 2, "learn_repeats": 3},
            id="other settings",
        ),
    ],
)
def test_one_step_agrees_along_a_run(settings):
    fused, python = make_drivers(**settings)
    assert largest_gap(fused, python) <= TOLERANCE
    assert python.agent.updates > 100


def test_the_check_notices_a_small_difference():
    (fused, _), (_, python) = make_drivers(), make_drivers(gamma=0.901)
    assert largest_gap(fused, python) > TOLERANCE


@pytest.mark.parametrize("observation", ["coords", "one-hot"])
def test_one_seed_gives_the_same_episodes_through_200_updates(observation):
    fused, python = make_drivers(observation, double=True, memory=1000)
    assert_same_episodes(fused.run(232), python.run(232))
    assert fused.agent.updates == python.agent.updates == 200


@pytest.fixture(scope="module")
def rainbow_drivers():
    settings = {"noise_per": "episode", "learn_every": 3, "learn_repeats": 2}
    return make_drivers(**VARIANTS["rainbow"], **settings)


@pytest.fixture(params=[0, 1], ids=["fused", "python"])
def driver(request, rainbow_drivers):
    return rainbow_drivers[request.param]


def like(driver, seed, env_seed=None):
    """A new agent of the same settings, on the same kind of driver."""
    old, env_seed = driver.agent, seed if env_seed is None else env_seed
    spaces = old.encoder.observation_space, old.encoder.action_space
    agent = DQN(*spaces, seed=seed, **asdict(old.settings))
    if driver.name == "fused":
        return FusedDriver(agent, driver.side.simulator, env_seed, driver.loop)
    return PythonDriver(agent, deepcopy(driver.env.unwrapped), env_seed)


def outcome(driver, cuts):
    return np.concatenate([driver.run(steps) for steps in cuts]).tolist(), snapshot(driver.agent)


def test_fault_21_results_do_not_depend_on_how_steps_are_cut(driver):
    outcomes = []
    for cuts in ([150], [150], [1] * 150, [31, 0, 2, 67, 50]):
        outcomes.append(outcome(like(driver, seed=3), cuts))
    assert all(other == outcomes[0] for other in outcomes)


def test_a_fused_run_longer_than_one_chunk_is_cut_without_trace(rainbow_drivers):
    fused, _ = rainbow_drivers
    steps = fused.chunk_steps + 100
    whole = outcome(like(fused, seed=3), [steps])
    assert outcome(like(fused, seed=3), [steps // 2, steps - steps // 2]) == whole


def test_a_compiled_loop_serves_two_agents_in_turn(rainbow_drivers):
    fused, _ = rainbow_drivers
    alone = outcome(like(fused, seed=3), [100])[1]
    first, second = like(fused, seed=3), like(fused, seed=4)
    for driver in (first, second, first, second):
        driver.run(50)
    assert snapshot(first.agent) == alone != snapshot(second.agent)


@pytest.mark.parametrize("stop", [0, 20, 32, 101])
def test_fault_20_a_restored_run_goes_on_as_if_undisturbed(driver, stop, tmp_path):
    driver = like(driver, seed=3)
    driver.run(stop)
    checkpoint.write(tmp_path, {"agent": driver.agent.get_state(), "driver": driver.get_state()})
    undisturbed = outcome(driver, [101])

    driver = like(driver, seed=4, env_seed=3)  # A resumed run knows its seed.
    saved = checkpoint.read(tmp_path)
    driver.agent.set_state(saved["agent"])
    assert driver.set_state(saved["driver"])
    assert outcome(driver, [101]) == undisturbed


def test_fault_22_a_run_adds_nothing_to_the_graph(driver):
    operations = len(driver.agent.net.graph.get_operations())
    driver.run(100)
    assert driver.agent.net.graph.finalized
    assert len(driver.agent.net.graph.get_operations()) == operations


def test_fault_07_a_diverged_run_stops_on_both_drivers():
    for driver in make_drivers(lr=1e30, prioritized=True):
        with pytest.raises(Diverged):
            driver.run(200)


def test_a_users_own_network_and_target_run_on_both_drivers():
    def network(x, layers):
        gain = tf.get_variable("gain", [], initializer=tf.ones_initializer())
        return gain * tf.tanh(layers.dense(x, 8, "mine"))

    def target(batch, q_eval_next, q_next):
        return 3 + 0 * targets.double_target(batch, q_eval_next, q_next)

    fused, python = make_drivers(network=network, target=target, lr=0.03, epsilon=1)
    assert largest_gap(fused, python) <= TOLERANCE
    for driver in (fused, python):
        driver.run(300)
        assert driver.agent.q_values([[-0.5, -0.5]])[0] == pytest.approx([3] * 4, abs=0.1)
        assert driver.agent.get_state()["variables"]["target_net/gain"] != 1


def test_an_agent_that_has_learned_by_hand_can_go_on_fused():
    (_, python), (_, reference) = make_drivers(), make_drivers()
    for driver in (python, reference):
        driver.run(50)
        driver.agent.cut_episode()
    reference = PythonDriver(reference.agent, reference.env.unwrapped, seed=1)
    fused = FusedDriver(python.agent, python.env.unwrapped.simulator, seed=1)
    assert_same_episodes(fused.run(50), reference.run(50))
    assert fused.agent.total_loss == pytest.approx(reference.agent.total_loss, rel=1e-4)


def test_cartpoles_step_is_gymnasiums():
    env, simulator = gymnasium.make("CartPole-v1").unwrapped, CartPoleSimulator(500)
    rng, ends = np.random.default_rng(0), set()
    for state in rng.uniform(-1, 1, (1000, 4)) * [2.6, 3, 0.25, 3]:
        env.reset()
        env.state, action = state.copy(), int(rng.integers(2))
        seen, r, terminated, _, _ = env.step(action)
        ours, *paid_and_ended = simulator.step(state, action, None)
        np.testing.assert_allclose(ours, env.state, atol=1e-12)
        np.testing.assert_allclose(simulator.observe(ours), seen, rtol=1e-6)
        assert paid_and_ended == [r, terminated]
        ends.add(terminated)
    assert ends == {False, True}


def test_fused_cartpole_plays_the_episodes_of_gymnasiums():
    env = gymnasium.make("CartPole-v1", max_episode_steps=20)
    first, second = (DQN(env.observation_space, env.action_space, seed=0) for _ in range(2))
    episodes = FusedDriver(first, CartPoleSimulator(20), seed=0).run(300)
    np.testing.assert_array_equal(episodes, PythonDriver(second, env, seed=0).run(300))
    assert episodes[:, 2].min() < episodes[:, 2].max() == 20  # some fell, and some ran out of time
    assert first.total_loss == pytest.approx(second.total_loss, rel=1e-4)


def test_the_python_driver_passes_on_an_environments_masks():
    class Strict(gymnasium.Wrapper):
        def step(self, action):
            allowed.append(self.unwrapped.action_mask(self.unwrapped.s)[action])
            return super().step(action)

    env = Strict(gymnasium.wrappers.TimeLimit(TaxiEnv(), 10))
    allowed = []
    agent = DQN(env.observation_space, env.action_space, seed=0, hidden=(8,), horizon=500)
    PythonDriver(agent, env, seed=0).run(200)
    assert allowed == [1] * 200
