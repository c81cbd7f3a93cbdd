"""How a run's settings are resolved, and what is said of flags that change nothing."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import (
    ROOT,
    TABLE,
    attempt,
    config_of,
    in_empty_folder,  # noqa: F401
    refused,
    run,
    summary_of,
)

from agents import DQN
from dqn_lab.runs.plan import make_plan
from dqn_lab.runs.resolver import NO_OPINION, Resolver
from dqn_lab.studies.catalogue import STUDIES
from dqn_lab.tasks.gym.task import GymTask
from dqn_lab.tasks.maze.task import MazeTask


def test_a_rule_reads_final_values_and_a_later_layer_beats_it():
    values = Resolver(
        default={"a": 1, "b": 1, "c": 1, "d": 1},
        task={"b": lambda values: 10 * values["a"], "c": lambda values: 10 * values["a"], "d": 4},
        derived={"d": lambda values: NO_OPINION},
        flag={"a": 2, "c": 3},
    )
    resolved = [values.resolve(name) for name in values]
    assert resolved == [(2, "flag"), (20, "derived"), (3, "flag"), (4, "task")]


def test_config_says_where_each_value_came_from():
    run("gym CartPole-v1 --agent prioritized --steps 5 --driver python --no-pictures --out a")
    config = config_of("a")
    names = ("steps", "horizon", "gamma", "prioritized", "clip_norm", "optimizer")
    expected = ["flag", "derived", "preset", "agent", "task", "default"]
    assert [config["sources"][name] for name in names] == expected
    assert config["sources"].keys() == config.keys() - {"format", "task", "sources", "versions"}


@pytest.mark.parametrize("stored", [False, True], ids=["new", "format 1"])
def test_case_01_an_extended_run_goes_on_learning(stored):
    if stored:
        shutil.copytree(ROOT / "tests/format_1/cartpole_run", "a")
    else:
        run("gym CartPole-v1 --steps 600 --eval-episodes 5 --no-pictures --out a")
    before, weights = summary_of("a"), DQN.load("a").get_state()["variables"]["eval_net/q/w"]
    run("gym --resume a --steps 8000")
    assert np.abs(DQN.load("a").get_state()["variables"]["eval_net/q/w"] - weights).mean() > 0.05
    assert summary_of("a")["greedy_return"] > before["greedy_return"] + 50
    assert config_of("a")["horizon"] == 8000


def test_case_01_a_loaded_agent_learns_past_its_horizon():
    agent = DQN.load(ROOT / "tests/format_1/cartpole_run")
    s = np.zeros(4)
    before = agent.q_values([s])
    for _ in range(10):
        agent.store_transition(s, 0, 1.0, s, False)
        agent.learn()
    assert (agent.q_values([s]) != before).all()


def test_a_presets_switches_give_way_to_a_named_agent():
    given = {"env_id": "MountainCar-v0"}
    assert make_plan(GymTask, given).title == "double, noisy, 3-step on MountainCar-v0"
    assert make_plan(GymTask, given | {"agent": "dqn"}).title == "dqn on MountainCar-v0"


def test_case_02_the_support_follows_gamma_and_the_rewards():
    quick = "--agent c51 --steps 300 --learn-start 250 --eval-episodes 0 --no-pictures"
    quick += " --driver python"
    run(f"gym CartPole-v1 --env-arg sutton_barto_reward=true {quick} --out a")
    run(f"gym Acrobot-v1 --gamma 0.99 {quick} --out b")
    assert summary_of("a")["support"] == pytest.approx([-1, 0])
    assert summary_of("b")["support"] == pytest.approx([-100, 0])


@pytest.mark.parametrize("agent", ["double", "noisy", "q-learning"])
@pytest.mark.parametrize("maze", ["classic", "two-pits", "dyna", "random:31x31"])
def test_case_03_an_episode_from_the_start_has_time_to_reach_the_goal(maze, agent):
    task = make_plan(MazeTask, {"maze": maze, "agent": agent, "random_starts": 0}).task
    assert task.options.time_limit >= task.maze.states


def test_case_04_an_id_without_its_version_is_the_same_run():
    short, full = (make_plan(GymTask, {"env_id": name}) for name in ("CartPole", "CartPole-v1"))
    assert short.config() == full.config()
    assert (short.run.driver, short.run.preset) == ("fused", "tuned")
    run("gym FrozenLake --agent q-learning --steps 9 --no-pictures --out a")
    run("gym FrozenLake --resume a --steps 10")


def test_case_05_the_ablations_arms_share_the_defaults_of_a_small_maze():
    arms = {
        name: arm.settings for name, arm in STUDIES["ablation"]({"maze": "classic"}).arms.items()
    }
    for name in ("time_limit", "random_starts", "learn_start", "sigma"):
        assert len({settings[name] for settings in arms.values()}) == 1


@pytest.mark.parametrize(
    ("task_type", "given"),
    [
        *(
            (MazeTask, given)
            for given in (
                {"alpha": 0.1},
                {"beta": 0.1},
                {"sigma": 1},
                {"noise_per": "episode"},
                {"atoms": 3},
                {"support": (0, 1)},
                {"centred": False},
                {"normalize": True},
                {"maze_seed": 0},
                {"time_limit": 10**6},
                {"agent": "c51", "loss": "huber"},
                {"agent": "prioritized", "alpha": 0, "beta": 0.5},
                {"agent": "noisy", "explore_share": 0.5},
                {"explore_share": 0, "epsilon_start": 0.5},
                {"preset": "classic", "horizon": 5},
                {"eval_episodes": 0, "eval_every": 5},
                {"agent": "q-learning", "epsilon_rule": "visits", "epsilon_start": 0.5},
            )
        ),
        (GymTask, {"env_id": "CartPole-v1", "action_bins": 3}),
        (GymTask, {"env_id": "FrozenLake-v1", "normalize": False}),
    ],
    ids=str,
)
def test_case_06_a_flag_with_no_effect_is_named(task_type, given):
    (notice,) = make_plan(task_type, given).notices()
    assert notice.startswith(f"--{list(given)[-1].replace('_', '-')} has no effect")


def test_case_06_a_flag_with_an_effect_is_not():
    details = {"alpha": 0.1, "beta": 0.1, "sigma": 1, "atoms": 3, "centred": False}
    given = {"env_id": "Pendulum-v1", "agent": "rainbow", "action_bins": 3, "normalize": False}
    assert make_plan(GymTask, given | details).notices() == []


def test_case_06_every_job_names_its_idle_flags():
    assert (
        "--eval-every has no effect" in run(f"{TABLE} --eval-episodes 0 --eval-every 9 --out a").err
    )
    assert "--steps has no effect" in run("maze --evaluate a --steps 5 --no-pictures").err
    lines = run("maze --solve --lr 0.1 --seed 3 --slip 0.1 --no-pictures").err.splitlines()
    assert [line.split()[0] for line in lines] == ["--lr", "--seed"]
    command = "gym habits:Rig-v0 --agent q-learning --steps 99 --no-pictures --time-limit"
    assert "--time-limit cut no training episode" in run(f"{command} 50").err
    assert "--time-limit" not in run(f"{command} 5").err
    assert "--prioritized" in attempt("maze --help").out.split("--alpha X")[1].split("--beta")[0]


def test_case_07_solving_uses_the_preset():
    run("maze --maze dyna --preset classic --solve --no-pictures --out a")
    assert summary_of("a")["optimal_value"] == pytest.approx(0.9**13)


def test_case_08_a_truth_value_is_never_taken_for_text():
    command = "gym FrozenLake-v1 --agent q-learning --steps 1 --no-pictures --env-arg is_slippery"
    run(f"{command}=FALSE --out a")
    assert config_of("a")["env_arg"] == {"is_slippery": False}
    assert "must be true or false" in refused(f"{command}=no")


@pytest.mark.parametrize(
    ("task_type", "given"),
    [
        (MazeTask, {"agent": "rainbow", "steps": 1000}),
        (MazeTask, {"maze": "random:31x31", "steps": 1000}),
        (MazeTask, {"preset": "classic", "steps": 200}),
        (GymTask, {"env_id": "Acrobot-v1", "steps": 500}),
    ],
)
def test_case_09_learning_starts_within_a_small_budget(task_type, given):
    assert make_plan(task_type, given).settings.learn_start == given["steps"] // 10


def test_case_09_a_learn_start_past_the_budget_is_said():
    ended = run("maze --steps 50 --learn-start 60 --driver python --no-pictures")
    assert "nothing will be learned" in ended.err
    assert "No update was made: lower --learn-start" in ended.out


def test_a_network_solves_the_default_maze():
    assert "Solved" in run("maze --no-pictures --out a").out
    summary = summary_of("a")
    assert (summary["solved"], summary["goal_chance"], summary["regret"]) == (True, 1, 0)
    assert summary["learned_value"] == pytest.approx(0.729, abs=0.005)
    assert pd.read_csv(Path("a/evaluations.csv"))["solved"].iloc[-1] == 1
