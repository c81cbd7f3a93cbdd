"""`run_gym.py` on environments of many kinds, good and bad."""

import itertools
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from commands import (
    NETWORK,
    config_of,
    failure,
    in_empty_folder,  # noqa: F401
    refused,
    run,
    summary_of,
)
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Text, Tuple
from PIL import Image
from probes import Treadmill

from agents import DQN, TabularAgent, checkpoint
from agents.plumbing.fields import read_arguments
from benchmarks.kills import differences
from dqn_lab.cartpole import CartPoleSimulator

TABLE = "--agent q-learning --steps 300 --eval-every 0 --eval-episodes 2 --no-pictures"


class Corridor(gymnasium.Env):
    """Each episode has 10 steps, and pays the action."""

    observation_space, action_space = Discrete(11), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.observe(), self.info()

    def step(self, action):
        assert action in self.action_space
        self.place += 1
        return self.observe(), np.sum(action), self.place == 10, False, self.info()

    def observe(self):
        return self.place

    def info(self):
        return {}


@pytest.fixture
def register(monkeypatch):
    """Makes `Mine-v0` a corridor with some of its attributes replaced."""

    def register(base=Corridor, **attributes):
        spec = gymnasium.envs.registration.EnvSpec("Mine-v0", type("Mine", (base,), attributes))
        monkeypatch.setitem(gymnasium.registry, "Mine-v0", spec)

    return register


def steps_to(*result):
    return {"step": lambda self, action: result}


def explode(*_, **__):
    raise RuntimeError("the reactor\nis too hot")


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"observation_space": Text(5)}, "Text observations"),
        ({"action_space": Box(-1, 1, (2,))}, "one bounded number"),
        ({"action_space": Box(-np.inf, np.inf, (1,))}, "bounded"),
        ({"action_space": MultiDiscrete([9] * 30)}, "combinations"),
        ({"__init__": explode}, "the reactor is too hot"),
        ({"observation_space": Discrete(4_000_000), "action_space": Discrete(9)}, "past the limit"),
    ],
)
def test_an_unsupported_environment_is_refused(register, attributes, cause):
    register(**attributes)
    assert cause in refused(f"gym Mine-v0 {TABLE}")


def test_a_memory_past_the_limit_is_refused(register):
    register(observation_space=Box(0, 1, (100, 100)), observe=lambda self: np.zeros((100, 100)))
    assert "16 GB" in refused(f"gym Mine-v0 {NETWORK} --memory 1000000")


BOX = {"observation_space": Box(-1, 1, (2,))}


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"reset": explode}, "reset failed: RuntimeError: the reactor is too hot"),
        ({"step": explode}, "step failed"),
        ({"close": explode}, "close failed"),
        (steps_to(0, np.nan, False, False, {}), "the reward is nan"),
        (steps_to(0, [1, 2], False, False, {}), "not one number"),
        (steps_to(11, 0.0, False, False, {}), "11 is not in Discrete(11)"),
        (BOX | {"observe": lambda self: [0, np.nan]}, "NaN"),
        (BOX | {"observe": lambda self: np.zeros(3)}, "shape (3,)"),
        ({"info": lambda self: {"action_mask": [0, 0]}}, "allows no action"),
        ({"info": lambda self: {"action_mask": [1]}}, "mask has shape"),
    ],
)
def test_an_environment_that_fails_at_once_makes_no_folder(register, attributes, cause):
    register(**attributes)
    assert cause in failure(f"gym Mine-v0 {NETWORK} --out a")
    assert not Path("a").exists()


@pytest.mark.parametrize("fault", [explode, lambda: (np.nan, 0, False, False, {})])
def test_an_environment_that_fails_later_loses_nothing(register, fault):
    def step(self, action):
        self.steps = getattr(self, "steps", 0) + 1
        return fault() if self.steps == 255 else Corridor.step(self, action)

    register(step=step)
    assert "--resume a" in failure(f"gym Mine-v0 {TABLE} --checkpoint-every 100 --out a")
    assert pd.read_csv("a/episodes.csv")["step"].max() == 250
    register()
    run("gym --resume a")
    run(f"gym Mine-v0 {TABLE} --out whole")
    assert differences(Path("a"), Path("whole")) == []


def test_an_environment_with_no_time_limit_cannot_hang_an_evaluation(register):
    register(**steps_to(0, 1.0, False, False, {}))
    assert "--time-limit" in run(f"gym Mine-v0 {TABLE} --out a").out
    assert (summary_of("a")["greedy_return"], summary_of("a")["cut_episodes"]) == (2000, 2)
    run(f"gym Mine-v0 {TABLE} --time-limit 7 --out b")
    assert (summary_of("b")["greedy_return"], summary_of("b")["cut_episodes"]) == (7, 0)


def test_an_environment_that_cannot_be_rebuilt_resumes_at_an_episodes_start(register):
    outside = itertools.count()
    register(observation_space=Discrete(1000), observe=lambda self: next(outside))
    run(f"gym Mine-v0 {TABLE} --steps 25 --out a")
    assert "at an episode's start" in run("gym --resume a --steps 50").err
    assert pd.read_csv("a/episodes.csv")["step"].tolist() == [10, 20, 35, 45]


def test_fault_10_a_time_limit_is_no_termination(register):
    register(Treadmill)
    run(f"gym Mine-v0 {TABLE} --steps 500 --gamma 0.9 --lr 1 --lr-decay 1 --time-limit 3 --out a")
    assert TabularAgent.load("a").table().item() == pytest.approx(10)


@pytest.mark.parametrize("learner", [TABLE, NETWORK])
def test_fault_23_actions_begin_where_their_space_does(register, learner):
    seen = set()

    def step(self, action):
        seen.add(action)
        return Corridor.step(self, action)

    register(action_space=Discrete(3, start=-1), step=step)
    run(f"gym Mine-v0 {learner} --epsilon 0.5 --explain")
    assert seen == {-1, 0, 1}


def test_a_box_action_is_cut_into_bins(register):
    seen = set()

    def step(self, action):
        seen.add(action.item())
        return Corridor.step(self, action)

    register(action_space=Box(-2, 4, (1,)), step=step)
    run(f"gym Mine-v0 {TABLE} --action-bins 4 --epsilon 1")
    assert seen == {-2, 0, 2, 4}


def test_dicts_and_tuples_are_observed(register):
    space = Dict(place=Box(0, 10, (1,)), rest=Tuple([Discrete(2), Discrete(3, start=5)]))
    register(observation_space=space, observe=lambda self: {"place": [self.place], "rest": (1, 7)})
    run(f"gym Mine-v0 {NETWORK} --gamma 0 --lr 0.02 --epsilon 0.5 --out a")
    assert summary_of("a")["greedy_return"] == 10
    q = DQN.load("a").q_values([{"place": [4], "rest": (1, 7)}])
    assert q[0] == pytest.approx([0, 1], abs=0.3)


@pytest.mark.parametrize("learner", [TABLE, f"{NETWORK} --agent rainbow --driver python", NETWORK])
def test_masked_actions_are_never_chosen(register, learner):
    def step(self, action):
        assert action != self.place % 3
        return Corridor.step(self, action)

    def info(self):
        return {"action_mask": np.arange(3) != self.place % 3}

    register(action_space=Discrete(3), step=step, info=info)
    run(f"gym Mine-v0 {learner} --epsilon 0.5 --explain")


OWN_MODULE = """
import pathlib, gymnasium, probes
pathlib.Path("imported").touch()
gymnasium.register("Own-v0", probes.Treadmill)
"""


@pytest.fixture
def forget_module(monkeypatch):
    def forget():
        sys.modules.pop("my_envs", None)
        gymnasium.registry.pop("Own-v0", None)
        Path("imported").unlink(missing_ok=True)

    monkeypatch.setattr(sys, "path", [path for path in sys.path if path not in ("", ".")])
    Path("my_envs.py").write_text(OWN_MODULE)
    yield forget
    forget()


def test_a_stored_module_is_imported_only_when_named_again(forget_module):
    run(f"gym my_envs:Own-v0 --env-arg reward=2.5 {TABLE} --out a")
    assert summary_of("a")["greedy_return"] == 12.5
    forget_module()
    for command in ("gym --resume a", "gym --evaluate a"):
        assert "if you trust it" in refused(command)
    assert "contradicts" in refused("gym CartPole-v1 --resume a")
    assert "my_envs" not in sys.modules
    run("gym my_envs:Own-v0 --resume a --steps 400")
    assert Path("imported").exists()


@pytest.mark.parametrize(
    "planted", [{"env_id": "my_envs:Own-v0"}, {"env_arg": {"env_id": "my_envs:Own-v0"}}]
)
def test_a_module_planted_in_a_checkpoint_is_not_imported(forget_module, planted):
    run(f"gym FrozenLake-v1 {TABLE} --out a")
    state = checkpoint.read("a")
    state["run"]["config"] |= planted
    checkpoint.write("a", state)
    assert "if you trust it" in refused("gym --resume a")
    refused("gym FrozenLake-v1 --resume a")
    assert "my_envs" not in sys.modules


@pytest.mark.parametrize(
    ("text", "value"),
    [("3", 3), ("-0.5", -0.5), ("False", False), ("true", True), ("8x8", "8x8"), ("a=b", "a=b"),
     ("['SF','FG']", ["SF", "FG"]), ("print(1)", "print(1)"), ("", "")],
)  # fmt: skip
def test_an_env_arg_is_read_as_data(text, value):
    assert read_arguments(f"key={text}") == {"key": value}


def test_env_args_add_up_and_are_kept_on_resuming():
    run(f"gym FrozenLake-v1 --env-arg map_name=8x8 --env-arg is_slippery=False {TABLE} --out a")
    run("gym --resume a --steps 400")
    assert config_of("a")["env_arg"] == {"map_name": "8x8", "is_slippery": False}
    assert TabularAgent.load("a").table().shape == (64, 4)


def test_the_report_and_the_gif_are_drawn():
    run(f"gym CartPole-v1 {NETWORK} --agent c51 --driver python --pictures --out a")
    assert Image.open("a/policy.gif").n_frames > 3
    assert Path("a/report.png").exists()


def test_results_stand_when_rendering_fails(register):
    register(
        metadata={"render_modes": ["rgb_array"]}, __init__=lambda *_, **__: None, render=explode
    )
    assert "no policy.gif" in run(f"gym Mine-v0 {TABLE} --pictures --out a").err
    assert Path("a/report.png").exists()


def test_cartpole_steps_as_gymnasiums_does():
    rng, simulator, endings = np.random.default_rng(0), CartPoleSimulator(500), set()
    env = gymnasium.make("CartPole-v1").unwrapped
    for state in rng.uniform(-1, 1, (300, 4)) * [2.5, 3, 0.22, 3]:
        env.reset()
        env.state, action = state, int(rng.integers(2))
        s_next, r, terminated, *_ = env.step(action)
        ours, *rest = simulator.step(state, action, None)
        assert ours == pytest.approx(s_next, abs=1e-6)
        assert rest == [r, terminated]
        endings.add(terminated)
    assert endings == {False, True}
