"""Files in format 1, which every later release must open. They are never to be written anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import (
    in_empty_folder,  # noqa: F401
    run,
    summary_of,
)

from agents import DQN, TabularAgent

STORED = Path(__file__).parents[2] / "format_1"
Q_VALUES = json.loads((STORED / "q_values.json").read_text())  # in states 0 to 2, when saved


@pytest.mark.parametrize("name", Q_VALUES)
def test_a_stored_agent_opens_and_goes_on_learning(name):
    agent = (DQN if name.startswith("dqn") else TabularAgent).load(STORED / name)
    assert agent.q_values([0, 1, 2]) == pytest.approx(np.array(Q_VALUES[name]), abs=1e-5)
    updates = agent.updates
    agent.store_transition(0, agent.choose_action(0), 1.0, 1, False)
    agent.learn()
    assert agent.updates == updates + 1


@pytest.mark.parametrize(
    ("runner", "name", "budget"),
    [
        ("maze", "dqn_run", "--steps 400"),
        ("gym", "dqn_gym_run", "--steps 400"),
        ("pendulum", "tabular_run", "--episodes 2"),
    ],
)
def test_a_stored_run_is_evaluated_and_resumed(runner, name, budget):
    shutil.copytree(STORED / name, "a")
    before, episodes = summary_of("a"), Path("a/episodes.csv").read_text()
    run(f"{runner} --evaluate a --no-pictures --out scored")
    assert summary_of("scored")["greedy_return"] == pytest.approx(before["greedy_return"])

    assert "episode's start" not in run(f"{runner} --resume a {budget}").err
    after = summary_of("a")
    assert (after["resumed_from_step"], after["steps"]) == (before["steps"], 400)
    assert after["updates"] - before["updates"] == 400 - before["steps"]
    assert Path("a/episodes.csv").read_text().startswith(episodes)
    assert after["episodes"] > before["episodes"]


def test_stored_seeds_are_extended_and_a_missing_one_is_made():
    shutil.copytree(STORED / "seeds_run", "a")
    maze = Path("a/seed-1/maze.txt").read_text()
    shutil.rmtree("a/seed-1")
    assert "2 different mazes" in run("maze --resume a --steps 400").out
    assert (summary_of("a")["steps"], Path("a/seed-1/maze.txt").read_text()) == (800, maze)
