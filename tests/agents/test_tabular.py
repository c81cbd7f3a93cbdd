"""Q-learning and Double Q-learning, step by step and in the compiled loop."""

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from probes import Treadmill, snapshot

from agents import TabularAgent, checkpoint
from agents.fused.tabular import TabularDriver
from agents.python_driver import PythonDriver
from dqn_lab.tasks.table_simulator import of_mdp
from maze_env.built_in import BUILT_IN
from maze_env.env import MazeEnv
from maze_env.readers import parse_maze
from maze_env.solver import solve

both_learners = pytest.mark.parametrize("double", [False, True], ids=["q-learning", "double-q"])


def updates_from(tables, count=100, terminated=False, mask=None):
    """The same step from state 0 to state 1, where the tables hold the rows given."""
    settings = {"seed": 0, "gamma": 0.5, "lr": 0.25, "double": len(tables) == 2}
    agent = TabularAgent(Discrete(2), Discrete(len(tables[0])), **settings)
    for _ in range(count):
        agent.tables[:, 0], agent.tables[:, 1] = 0, tables
        agent.store_transition(0, 0, 1.0, 1, terminated, next_action_mask=mask)
        yield agent.learn(), agent.tables[:, 0, 0].tolist()


def fused(env, seed=0, **settings):
    agent = TabularAgent(env.observation_space, env.action_space, seed=seed, **settings)
    simulator = of_mdp(env.mdp.outcomes, env.simulator.draw_randoms, env.simulator.time_limit)
    return TabularDriver(agent, simulator, seed)


def noisy_maze():
    settings = {"slip": 0.2, "reward_noise": 0.1, "random_starts": 0.5, "time_limit": 9}
    return MazeEnv("two-pits", observation="one-hot", **settings)


def test_q_learning_moves_towards_the_best_next_value():
    [(update, values)] = updates_from([[4, 10, 6]], count=1)
    assert (update.target, values) == (1 + 0.5 * 10, [1.5])


def test_fault_11_one_table_picks_and_the_other_values():
    results = [(u.learner, u.target, *values) for u, values in updates_from([[1, 2], [10, 5]], 400)]
    updating_a, updating_b = (0, 1 + 0.5 * 5, 0.875, 0), (1, 1 + 0.5 * 1, 0, 0.375)
    assert set(results) == {updating_a, updating_b}
    assert results.count(updating_a) / 400 == pytest.approx(0.5, abs=0.1)


def test_fault_09_a_terminal_step_does_not_bootstrap():
    assert {update.target for update, _ in updates_from([[10], [10]], terminated=True)} == {1}


def test_a_masked_action_never_enters_a_target():
    updates = updates_from([[-1, -2, 99], [-10, -4, 99]], mask=[1, 1, 0])
    assert {update.target for update, _ in updates} == {1 - 0.5 * 10, 1 - 0.5 * 2}


def test_ties_are_broken_evenly():
    picked = [update.a_next for update, _ in updates_from([[3, 0, 3, 3, 3]], 2000)]
    assert np.bincount(picked) / 2000 == pytest.approx([0.25, 0, 0.25, 0.25, 0.25], abs=0.04)


def test_double_q_acts_on_the_mean_of_its_tables():
    agent = TabularAgent(Discrete(1), Discrete(3), double=True, epsilon=0)
    agent.tables[:, 0] = [[9, 6, 0], [0, 6, 9]]
    assert agent.q_values([0]).tolist() == [[4.5, 6, 4.5]]
    assert agent.choose_action(0) == agent.greedy_actions([0])[0] == 1


def test_a_step_size_of_one_over_n_gives_the_mean():
    agent = TabularAgent(Discrete(1), Discrete(1), lr=1, lr_power=1)
    for r in (1, 2, 9):
        agent.store_transition(0, 0, r, 0, True)
    agent.learn()
    assert agent.q_values([0])[0, 0] == pytest.approx(4)


@both_learners
def test_fault_10_a_time_limit_still_bootstraps(double):
    env = Treadmill()
    agent = TabularAgent(env.observation_space, env.action_space, seed=0, gamma=0.9, double=double)
    PythonDriver(agent, env).run(2000)
    assert agent.q_values([0])[0, 0] == pytest.approx(10, abs=0.01)


@both_learners
def test_fault_10_in_the_compiled_loop_too(double):
    env = MazeEnv(parse_maze("S......G"), observation="one-hot", time_limit=1)  # −1 a step
    driver = fused(env, gamma=0.9, double=double, epsilon=1, first_values=(-10, -10))
    assert set(driver.run(1000)[:, 2]) == {1}
    assert driver.agent.q_values([0])[0] == pytest.approx([-10] * 4)  # as termination: −1


def test_fault_16_exploration_tries_every_action_alike():
    agent = TabularAgent(Discrete(1), Discrete(5), seed=0, epsilon=1, first_values=(-2, 2))
    counts = np.bincount([agent.choose_action(0) for _ in range(5000)])
    assert counts / 5000 == pytest.approx([0.2] * 5, abs=0.03)


@pytest.mark.parametrize(
    ("rule", "late"), [("linear", 0.05), ("episodes", 0.051), ("visits", 0.05 + 1001**-0.5)]
)
def test_fault_17_the_agent_is_more_random_early(rule, late):
    settings = {"epsilon": 0.05, "epsilon_start": 1, "epsilon_rule": rule, "horizon": 1000}
    agent = TabularAgent(Discrete(1), Discrete(2), seed=0, **settings)
    agent.tables[0, 0] = [1, 0]

    def epsilon():
        return 2 * np.mean([agent.choose_action(0) for _ in range(10_000)])

    assert epsilon() == pytest.approx(1, abs=0.04)
    for _ in range(1000):
        agent.store_transition(0, 0, 1.0, 0, True)
    agent.learn()
    assert epsilon() == pytest.approx(late, abs=0.015)


@both_learners
@pytest.mark.parametrize("name", BUILT_IN)
def test_the_tables_converge_to_the_exact_values(name, double):
    env = MazeEnv(name, observation="one-hot", random_starts=1)
    step_size = {"lr": 1, "lr_power": 0.7} if env.mdp.is_noisy else {"lr": 0.5}
    driver = fused(env, gamma=env.mdp.gamma, double=double, epsilon=1, **step_size)
    driver.run(1_000_000)
    q = driver.agent.q_values(range(env.maze.states))
    np.testing.assert_allclose(q, solve(env.mdp).q, atol=0.05 if env.mdp.is_noisy else 1e-6)


@both_learners
def test_fault_21_both_drivers_give_one_run_however_it_is_cut(double):
    settings = {"double": double, "epsilon_start": 1, "lr_decay": 0.1, "horizon": 1500}
    env = noisy_maze()
    agent = TabularAgent(env.observation_space, env.action_space, seed=0, **settings)
    episodes = PythonDriver(agent, env, seed=0).run(2000).tolist()
    for cuts in ([2000], [1, 0, 998, 1001]):
        driver = fused(env, **settings)
        assert np.concatenate([driver.run(steps) for steps in cuts]).tolist() == episodes
        assert snapshot(driver.agent) == snapshot(agent)
    assert fused(env, seed=1, **settings).run(2000).tolist() != episodes


def test_fault_20_a_restored_run_goes_on_as_if_undisturbed(tmp_path):
    first, second = (fused(noisy_maze(), seed, double=True, epsilon_start=1) for seed in (0, 1))
    first.run(1003)
    checkpoint.write(tmp_path, {"agent": first.agent.get_state(), "driver": first.get_state()})
    saved = checkpoint.read(tmp_path)
    second.agent.set_state(saved["agent"])
    second.set_state(saved["driver"])
    assert second.run(50_000).tolist() == first.run(50_000).tolist()
    assert snapshot(second.agent) == snapshot(first.agent)


def test_tables_need_no_tensorflow_and_run_as_plain_python(fresh_python):
    code = """
import os, sys
os.environ["NUMBA_DISABLE_JIT"] = "1"
from agents import Settings, TabularAgent
from agents.fused.tabular import TabularDriver
from dqn_lab.tasks.table_simulator import of_mdp
from maze_env.env import MazeEnv
from maze_env.solver import solve

env = MazeEnv(observation="one-hot")
agent = TabularAgent(env.observation_space, env.action_space, seed=0, double=True)
simulator = of_mdp(env.mdp.outcomes, env.simulator.draw_randoms, env.simulator.time_limit)
TabularDriver(agent, simulator, 0).run(500)
print("tensorflow" in sys.modules, agent.tables.tolist())
"""
    compiled = fused(MazeEnv(observation="one-hot"), double=True)
    compiled.run(500)
    assert fresh_python(code) == f"False {compiled.agent.tables.tolist()}"
