"""The fused driver on environments that step in Python, one at a time or several together."""

import os
import signal

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import FrameStackObservation
from habits import Lights, Slide
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import DQN, FusedDriver, PythonDriver, check_simulator
from agents.plumbing.errors import BadSimulator
from dqn_lab.cartpole import CartPoleSimulator
from maze_env.env import MazeEnv

SMALL = {"seed": 0, "hidden": [16], "learn_start": 32, "double": True}


def on_both_drivers(make_env, cuts, **settings):
    for driver_type in (FusedDriver, PythonDriver):
        env = make_env()
        spaces = (
            getattr(env, f"single_{name}", getattr(env, name))
            for name in ("observation_space", "action_space")
        )
        driver = driver_type(DQN(*spaces, **SMALL | settings), env, seed=0)
        yield np.vstack([driver.run(steps) for steps in cuts]).tolist(), driver.agent
        cuts = [sum(cuts)]


def assert_same_run(fused, python):
    assert fused[0] == python[0] != []
    assert all(
        map(
            np.array_equal,
            *(run[1].memory.read(slice(None)) for run in (fused, python)),
            strict=True,
        )
    )
    ours, theirs = (agent.variables.read_packed() for _, agent in (fused, python))
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("env_id", ["Acrobot-v1", "Taxi-v4"])
def test_both_drivers_play_the_same_episodes_through_200_updates(env_id):
    def make_env():
        return gymnasium.make(env_id, max_episode_steps=40)

    fused, python = on_both_drivers(make_env, [40, 1, 191], epsilon_start=0.5, tau=0.1)
    assert_same_run(fused, python)
    assert fused[1].updates == 200


@pytest.mark.parametrize(
    ("env_id", "mode", "settings"),
    [
        ("CartPole-v1", "NextStep", {"noisy": True, "noise_per": "episode", "n_step": 3}),
        ("Taxi-v4", "SameStep", {"prioritized": True, "epsilon_start": 0.5}),
    ],
)
def test_both_drivers_agree_on_three_copies_however_rounds_are_cut(env_id, mode, settings):
    def make_env():
        return gymnasium.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, max_episode_steps=15)

    assert_same_run(*on_both_drivers(make_env, [7, 100, 1, 92], **settings))


@pytest.mark.parametrize(
    ("make_env", "settings"),
    [
        (lambda: FrameStackObservation(Lights(), 3), {"conv": "4x3/2,3x2", "clip_rewards": True}),
        (lambda: SyncVectorEnv([lambda: Lights(in_dict=True)] * 2), {"n_step": 3, "noisy": True}),
    ],
    ids=["stacked", "in a Dict"],
)
def test_both_drivers_agree_on_images_through_the_rings_wrap(make_env, settings):
    assert_same_run(*on_both_drivers(make_env, [35, 1, 44], memory=40, **settings))


class Numbered(gymnasium.Env):
    """Its states all look alike. Step t of an episode of L steps pays 100·L + t."""

    observation_space, action_space = Box(0, 9, (1,)), Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.length, self.t = int(self.np_random.integers(1, 7)), 0
        return np.float32([0]), {}

    def step(self, action):
        self.t += 1
        ended = self.t == self.length
        is_cut = ended and self.length % 2 == 1
        return np.float32([9 * ended]), 100.0 * self.length + self.t, ended > is_cut, is_cut, {}


@pytest.fixture(scope="module")
def collector():
    spaces = Numbered.observation_space, Numbered.action_space
    return DQN(*spaces, n_step=3, gamma=1, memory=50, learn_start=10**6, epsilon=1)


@settings(max_examples=30)
@given(st.sampled_from(AutoresetMode), st.integers(1, 5), st.integers(30, 90), st.integers(0, 99))
def test_no_transition_or_return_crosses_a_reset_or_a_copy(collector, mode, copies, steps, seed):
    memory = collector.memory
    memory.stored = 0
    envs = SyncVectorEnv([Numbered] * copies, autoreset_mode=mode)
    episodes = PythonDriver(collector, envs, seed).run(steps)
    assert [100 * n * n + n * (n + 1) / 2 for n in episodes[:, 2]] == episodes[:, 1].tolist()

    slots = np.arange(max(steps - 50, 0), steps - 2 * copies) % 50  # These have two rounds to go.
    lengths, ts = np.divmod(memory.arrays.r[slots].astype(int), 100)
    batch, last = memory.batch(steps, slots, np.ones(len(slots))), np.minimum(ts + 2, lengths)
    assert (ts >= 1).all() and not batch.s.any()
    assert batch.r.tolist() == ((last - ts + 1) * (100 * lengths + (ts + last) / 2)).tolist()
    assert batch.s_next[:, 0].tolist() == (9 * (last == lengths)).tolist()
    assert batch.discount.tolist() == ((last < lengths) | (lengths % 2 == 1)).tolist()


def test_gymnasiums_own_vectorised_cartpole_is_taken():
    envs = gymnasium.make_vec("CartPole-v1", 4)
    agent = DQN(envs.single_observation_space, envs.single_action_space, learn_start=10**6)
    episodes = PythonDriver(agent, envs, 0).run(300)
    assert len(episodes) > 4 and (episodes[:, 1] == episodes[:, 2]).all()


class Troubled(gymnasium.Wrapper):
    steps, trouble = 0, {}

    def step(self, action):
        self.steps += 1
        self.trouble.get(self.steps, bool)()
        return super().step(action)


def test_an_error_or_ctrl_c_keeps_the_steps_before_it_and_the_driver_goes_on():
    env = Troubled(gymnasium.make("CartPole-v1"))
    env.trouble = {50: lambda: 1 / 0, 80: lambda: os.kill(os.getpid(), signal.SIGINT)}
    agent = DQN(
        env.observation_space, env.action_space, **SMALL, normalize=False, scale_rewards=False
    )
    driver = FusedDriver(agent, env, 0)
    with pytest.raises(ZeroDivisionError):
        driver.run(1000)
    assert (agent.steps, agent.updates) == (49, 17)
    with pytest.raises(KeyboardInterrupt):
        driver.run(1000)
    assert agent.steps == 79
    driver.run(4000)  # This fills whole chunks.
    assert (agent.steps, agent.updates) == (4079, 4047)


def test_the_projects_own_simulators_pass_the_check():
    check_simulator(gymnasium.make("CartPole-v1"), CartPoleSimulator(500))
    maze = MazeEnv("two-pits", slip=0.3, reward_noise=0.5, random_starts=0.5, time_limit=9)
    check_simulator(maze, maze.simulator)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"slip": 1e-3}, "at step 1 .* its observation is"),
        ({"time_limit": 3}, "its truncated is True"),
        ({"start": lambda randoms, xp: -randoms}, "after a reset"),
        ({"observe": lambda state, xp: np.array([float(state[0])])}, "does not run on tensors"),
    ],
)
def test_the_check_names_what_a_simulator_gets_wrong(change, cause):
    env = Slide()
    vars(env.simulator).update(change)
    with pytest.raises(BadSimulator, match=cause):
        check_simulator(env, env.simulator)
