"""Evaluation scores the environment that was trained on, and leaves training alone."""

from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from commands import (
    in_empty_folder,  # noqa: F401
    refused,
    run,
    summary_of,
)
from gymnasium.spaces import Discrete

from benchmarks.kills import differences
from dqn_lab.studies.catalogue import STUDIES
from dqn_lab.tasks.gym.copies import Copies
from dqn_lab.tasks.gym.task import GymTask

TABLE = "--agent q-learning --steps 500 --no-pictures"


@pytest.mark.parametrize(
    ("env_id", "copies"),
    [
        ("CartPole-v1", Copies.SIDE_BY_SIDE),
        ("Taxi-v4", Copies.SIDE_BY_SIDE),
        ("habits:Normalized-v0", Copies.SIDE_BY_SIDE),
        ("habits:Dice-v0", Copies.ONE_AT_A_TIME),
        ("habits:Rig-v0", Copies.NONE),
    ],
)
def test_copies_play_side_by_side_only_if_that_changes_nothing(env_id, copies):
    if env_id not in gymnasium.registry and env_id.startswith("Taxi"):
        env_id = "Taxi-v3"
    assert GymTask({"env_id": env_id}, {}).copies is copies


@pytest.mark.parametrize("habit", ["locked=false", "locked=true", "copyable=false"])
def test_case_21_one_simulator_serves_training_and_evaluation(habit):
    command = f"gym habits:Rig-v0 --env-arg {habit} {TABLE}"
    run(f"{command} --explain --pictures --out a")
    assert summary_of("a")["greedy_return"] == 12
    assert set(pd.read_csv("a/episodes.csv")["length"]) == {12}
    scores = pd.read_csv("a/evaluations.csv")
    assert (len(scores), set(scores["greedy_return"])) == (19, {12})
    run(f"{command} --eval-every 0 --out never")
    assert differences(Path("a"), Path("never")) == ["best", "evaluations.csv"]


@pytest.mark.parametrize("steps", [400, 10_000])
def test_case_21_also_if_that_shows_only_after_many_steps(steps):
    assert GymTask({"env_id": "habits:Rig-v0", "env_arg": {"steps": steps}}, {}).has_one_simulator()


def test_case_21_in_a_study_too():
    flags = {"env_id": "habits:Rig-v0", "env_arg": {"locked": True}, "agent": "q-learning"}
    study = STUDIES["sweep"](flags | {"steps": 100, "vary": ["lr=0.1,1"]})
    assert [study.arms["lr=1"].run(seed)["greedy_return"] for seed in (0, 1)] == [[12] * 20] * 2
    assert study.has_one_simulator()


def test_case_22_data_that_changes_between_episodes_is_saved():
    command = "gym habits:Shifting-v0 --no-pictures"
    flags = "--agent q-learning --horizon 600 --eval-every 100"
    run(f"{command} {flags} --steps 600 --out whole")
    run(f"{command} --evaluate whole --out scored")
    assert summary_of("scored")["greedy_return"] == summary_of("whole")["greedy_return"] > 1
    run(f"{command} {flags} --steps 300 --out a")
    run(f"{command} --resume a --steps 600")
    assert differences(Path("a"), Path("whole")) == []


@pytest.mark.parametrize(("seed", "by"), [*enumerate(["numpy", "python", *["system"] * 4])])
def test_case_22_a_map_from_the_constructor_is_the_one_that_is_scored(seed, by):
    run(f"gym habits:Doors-v0 --env-arg by={by} {TABLE} --seed {seed} --out a")
    run("gym habits:Doors-v0 --evaluate a --no-pictures --out b")
    run("gym habits:Doors-v0 --resume a --steps 600")
    assert summary_of("a")["greedy_return"] == summary_of("b")["greedy_return"] == 1


def test_case_22_frozen_lakes_map_follows_the_seed():
    def map_of(seed):
        task = GymTask({"env_id": "FrozenLake-v1", "env_arg": {"map_name": None}, "seed": seed}, {})
        assert task.drawn_from_seed
        return task.env.unwrapped.desc.tolist()

    assert map_of(0) == map_of(0) != map_of(1)
    assert not GymTask({"env_id": "FrozenLake-v1"}, {}).drawn_from_seed


def test_case_22_a_wrappers_state_is_scored_with_and_saved():
    command = "gym habits:Normalized-v0 --no-pictures"
    flags = "--hidden 32 --lr 0.01 --gamma 0 --horizon 800"
    run(f"{command} {flags} --steps 803 --out whole")
    run(f"{command} --evaluate whole --final-episodes 1 --out scored")
    assert summary_of("whole")["greedy_return"] == summary_of("scored")["greedy_return"] == 5

    run(f"{command} {flags} --steps 402 --learn-start 80 --eval-every 0 --out a")
    assert "episode's start" not in run(f"{command} --resume a --steps 803").err
    assert differences(Path("a"), Path("whole")) == ["best", "evaluations.csv"]


def test_case_23_one_seed_gives_one_run_whatever_generators_the_environment_uses():
    command = f"gym habits:Dice-v0 {TABLE} --horizon 500 --eval-every 30"
    run(f"{command} --out a")
    run(f"{command} --steps 100 --out parts")
    assert "episode's start" not in run("gym habits:Dice-v0 --resume parts --steps 500").err
    assert differences(Path("a"), Path("parts")) == []
    run(f"{command} --eval-every 0 --out never")
    assert differences(Path("a"), Path("never")) == ["best", "evaluations.csv"]
    run(f"{command} --seed 1 --out other")
    assert "episodes.csv" in differences(Path("a"), Path("other"))


def test_case_24_a_window_is_refused_at_once():
    assert "policy.gif" in refused("gym CartPole-v1 --env-arg render_mode=human")


def new_reset(self, *, seed=None, options=None):
    return 0, {}


@pytest.mark.parametrize(
    ("base", "reset"),
    [
        (gymnasium.Env, lambda self: 0),
        (gymnasium.Env, lambda self, **_: np.zeros(2)),
        (gymnasium.Env, new_reset),
        (object, new_reset),
    ],
)
@pytest.mark.parametrize("limit", ["", "--time-limit 5"])
def test_case_25_the_old_interface_is_named(base, reset, limit, monkeypatch):
    parts = {"observation_space": Discrete(2), "action_space": Discrete(2), "reset": reset}
    old = type("Old", (base,), parts | {"step": lambda self, a: (0, 0.0, True, {})})
    spec = gymnasium.envs.registration.EnvSpec("Old-v0", old)
    monkeypatch.setitem(gymnasium.registry, "Old-v0", spec)
    assert "old Gym interface" in refused(f"gym Old-v0 {TABLE} {limit}")
