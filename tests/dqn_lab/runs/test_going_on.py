"""best/, --init-from, and evaluating an agent that has no run."""

from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from commands import (
    NETWORK,
    config_of,
    in_empty_folder,  # noqa: F401
    refused,
    run,
    summary_of,
)

from agents import DQN, TabularAgent
from benchmarks.kills import differences
from maze_env.env import MazeEnv

FLAGS = f"{NETWORK} --preset none --driver python"
CARTPOLE = f"gym CartPole-v1 {FLAGS} --lr 0.03 --eval-every 20 --horizon 200"


def mean_return(agent, seeds):
    env, steps = gymnasium.make("CartPole-v1"), 0
    for seed in seeds:
        (s, _), ended = env.reset(seed=seed), False
        while not ended:
            s, _, terminated, truncated, _ = env.step(agent.greedy_actions([s])[0])
            steps, ended = steps + 1, terminated or truncated
    return steps / len(seeds)


def test_the_best_agent_is_kept_and_scored_on_other_episodes_than_picked_it():
    ended = run(f"{CARTPOLE} --out a")
    log, summary, best = pd.read_csv("a/evaluations.csv"), summary_of("a"), DQN.load("a/best")
    row = log.loc[log["greedy_return"][::-1].idxmax()]
    assert summary["best_step"] == row["step"] < 200
    assert mean_return(best, [2_000_000, 2_000_001]) == row["greedy_return"]
    assert mean_return(best, [1_000_000, 1_000_001]) == summary["best_greedy_return"]
    assert mean_return(DQN.load("a"), [1_000_000, 1_000_001]) == summary["greedy_return"]
    assert "The agent in best/" in ended.out

    run("gym --evaluate a/best --no-pictures --out scored")
    scored = summary_of("scored")
    assert (scored["steps"], scored["greedy_return"]) == (
        row["step"],
        summary["best_greedy_return"],
    )
    assert "belongs to run_gym.py" in refused("maze --evaluate a/best")

    run(f"{CARTPOLE} --steps 130 --out parts")
    run("gym --resume parts --steps 200")
    assert differences(Path("a"), Path("parts")) == []


def test_a_new_run_begins_with_the_saved_weights_and_their_scales():
    run(f"{CARTPOLE} --agent dueling --eval-every 60 --out a")  # Each evaluation follows updates.
    states = np.random.default_rng(0).normal(0, 0.1, (5, 4))
    flags = "--driver python --steps 300 --learn-start 10 --eval-episodes 0 --no-pictures"
    run(f"gym CartPole-v1 {flags} --init-from a/best --lr 1e-12 --out b")
    config = config_of("b")
    assert (config["agent"], config["hidden"], config["sources"]["hidden"]) == (
        "dueling",
        [8],
        "weights",
    )
    assert config["epsilon_start"] == config["epsilon"]
    assert DQN.load("b").q_values(states) == pytest.approx(DQN.load("a/best").q_values(states))

    for command, cause in {
        "CartPole-v1 --hidden 9": "--hidden is (9,), but the saved weights fit only [8]",
        "CartPole-v1 --agent double": "--dueling",
        "Acrobot-v1": "other observations or actions",
        "Taxi-v4 --agent double-q": "holds a network",
    }.items():
        assert cause in refused(f"gym {command} --init-from a")
    assert "holds no checkpoint" in refused("gym CartPole-v1 --init-from nowhere")


def test_an_agent_that_was_saved_alone_is_evaluated_on_the_task_that_is_named():
    env = MazeEnv("two-pits")
    DQN(env.observation_space, env.action_space, gamma=0.9, distributional=True).save("network")
    run("maze --evaluate network --maze two-pits --out scored")
    assert summary_of("scored")["optimal_value"] == pytest.approx(0.9**5)

    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    table = TabularAgent(env.observation_space, env.action_space)
    table.tables[0, [0, 4, 8, 9, 13, 14], [1, 1, 2, 1, 2, 2]] = 1
    table.save("table")
    ended = run("gym FrozenLake-v1 --env-arg is_slippery=false --evaluate table --no-pictures")
    assert "Greedy return: 1 " in ended.out
    assert "name an environment" in refused("gym --evaluate table")
    assert "other observations" in refused("gym Taxi-v4 --evaluate table")
