"""The agent checks what it is given: arrays that change, steps that do not join, other drivers."""

import enum
import os
import shutil

import numpy as np
import pytest
from commands import ROOT
from gymnasium.spaces import Box, Dict, Discrete
from habits import OneArray, Quiz
from probes import snapshot

from agents import DQN, FusedDriver, PythonDriver, TabularAgent
from agents.plumbing.errors import BadSpace, BadStep, GraphFailed
from agents.tf1 import tf
from maze_env.env import MazeEnv

QUICK = {"seed": 0, "hidden": (16,), "lr": 0.01, "lr_decay": 0.01, "target_every": 20}


def test_case_14_an_observation_that_changes_in_place():
    env = OneArray()
    agent = DQN(env.observation_space, env.action_space, gamma=0.9, horizon=600, **QUICK)
    s, _ = env.reset()
    for _ in range(600):
        a = agent.choose_action(s)
        s_next, r, terminated, truncated, _ = env.step(a)
        agent.store_transition(s, a, r, s_next, terminated, truncated)
        agent.learn()
        s = env.reset()[0] if terminated else s_next
    assert agent.q_values([[0], [1]])[:, 0] == pytest.approx([0.9, 1], abs=0.01)


def test_case_14_a_table_too():
    agent, s = TabularAgent(Discrete(2), Discrete(1), lr=1), np.array(0)
    a = agent.choose_action(s)
    s += 1
    agent.store_transition(s, a, 5.0, s, True)
    agent.learn()
    assert agent.q_values([0, 1]).tolist() == [[5], [0]]


def test_case_14_one_that_the_agent_never_saw_unchanged_is_refused():
    env = OneArray()
    agent, (s, _) = DQN(env.observation_space, env.action_space), env.reset()
    with pytest.raises(BadStep, match="changes in place"):
        for _ in range(2):
            s_next, r, terminated, *_ = env.step(0)
            agent.store_transition(s, 0, r, s_next, terminated)


def test_case_15_returns_do_not_cross_interleaved_streams():
    agent = DQN(Discrete(2), Discrete(1), n_step=3, gamma=0.5, horizon=800, **QUICK)
    for s in [0, 1] * 400:
        agent.store_transition(s, 0, float(s), s, False)
        agent.learn()
    assert agent.q_values([0, 1])[:, 0] == pytest.approx([0, 2], abs=0.02)


def test_case_15_a_driver_starts_afresh_if_another_has_used_its_environment():
    env = Quiz()
    agent = DQN(env.observation_space, env.action_space, learn_start=999)
    first, second = PythonDriver(agent, env, seed=0), PythonDriver(agent, env, seed=1)
    episodes = np.concatenate([driver.run(7) for driver in (first, second, first)])
    assert episodes[:, 2].tolist() == [5, 5, 5]
    batch = agent.memory.batch(agent.steps, np.arange(21), np.ones(21))
    assert (batch.r == (batch.a == batch.s[:, 0])).all()


def test_case_16_two_fused_drivers_train_one_agent():
    env = MazeEnv(observation="one-hot")
    shared, alone = (DQN(env.observation_space, env.action_space, **QUICK) for _ in range(2))
    first, second = FusedDriver(shared, env.simulator, 0), FusedDriver(shared, env.simulator, 1)
    first.run(300)
    FusedDriver(alone, env.simulator, 0).run(300)
    assert snapshot(shared) == snapshot(alone)
    for driver in (second, first):
        before = shared.q_values([0])
        driver.run(100)
        assert (shared.q_values([0]) != before).all()
    assert shared.steps == 500


def test_case_17_a_users_own_variables_follow_the_seed():
    def network(x, layers):
        frozen = tf.get_variable("frozen", [2, 2], trainable=False)
        return x @ frozen @ tf.get_variable("mine", [2, 3])

    def first_weights(seed):
        agent = DQN(Box(0, 1, (2,)), Discrete(2), network=network, seed=seed)
        variables = agent.get_state()["variables"]
        assert (variables["eval_net/frozen"] == variables["target_net/frozen"]).all()
        return variables["eval_net/mine"].tolist()

    assert first_weights(0) == first_weights(0) != first_weights(1)


def test_case_18_an_edit_to_the_mazes_step_counts(tmp_path, fresh_python):
    for folder in ("agents", "dqn_lab", "maze_env"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pyc*"))
    for name in ("sumtree.py", "run_maze.py"):
        shutil.copy(ROOT / name, tmp_path)
    code = "import run_maze; run_maze.main(['--agent', 'q-learning', '--no-pictures'])"
    assert "0.7290 learned" in fresh_python(code, tmp_path)
    step = tmp_path / "maze_env/mdp.py"
    step.write_text(
        step.read_text("utf-8").replace("outcome[REWARD]", "2 * outcome[REWARD]"), "utf-8"
    )
    assert "1.4580 learned" in fresh_python(code, tmp_path)


@pytest.mark.parametrize("learner", [DQN, TabularAgent])
def test_case_19_a_cut_step_that_allows_no_action_has_no_next_value(learner):
    settings = QUICK | {"learn_start": 0, "lr_decay": 1} if learner is DQN else {"lr": 0.5}
    agent = learner(Discrete(1), Discrete(1), gamma=0.9, **settings)
    for _ in range(200):
        agent.store_transition(0, 0, 1.0, 0, False, truncated=True, next_action_mask=[0])
        agent.learn()
    assert agent.q_values([0]).item() == pytest.approx(1, abs=0.01)


Colour = enum.Enum("Colour", "RED BLUE")
Rank = enum.IntEnum("Rank", "LOW HIGH")


@pytest.mark.parametrize("keys", [list(Colour), list(Rank), [(0, 1), ("a", 2)], np.arange(2)])
def test_case_20_dict_keys_of_other_types_are_saved_and_loaded(keys, tmp_path):
    space = Dict([(key, Box(0, 1, (1,))) for key in keys])
    agent, s = DQN(space, Discrete(2)), space.sample()
    agent.save(tmp_path)
    assert DQN.load(tmp_path).q_values([s]).tolist() == agent.q_values([s]).tolist()


def test_case_20_a_key_that_cannot_be_saved_is_refused_at_once():
    with pytest.raises(BadSpace, match="cannot be saved"):
        DQN(Dict([(os.path, Discrete(2))]), Discrete(2))


def test_case_41_a_users_error_in_compiling_is_not_blamed_on_xla():
    def target(batch, q_eval_next, q_next):
        return tf.py_func(lambda r: r, [batch.r], tf.float32)

    env = MazeEnv()
    agent = DQN(env.observation_space, env.action_space, target=target)
    with pytest.raises(GraphFailed, match="PyFunc"):
        FusedDriver(agent, env.simulator)


def test_case_41_nor_is_a_lack_of_memory():
    def target(batch, q_eval_next, q_next):
        return batch.r + tf.reduce_sum(tf.tile(batch.r, [10**14]))

    agent = DQN(Discrete(1), Discrete(1), target=target)
    agent.store_transition(0, 0, 0.0, 0, True)
    with pytest.raises(MemoryError):
        agent.update()
