"""Files in each format, which every later release must open. They are never to be written anew."""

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
from agents.checkpoint import FORMAT

AGENTS = ["dqn_saved", "tabular_saved", "dqn_run", "dqn_gym_run", "tabular_run"]


@pytest.fixture(params=range(1, FORMAT + 1), ids="format {}".format)
def stored(request):
    return Path(__file__).parents[2] / f"format_{request.param}"


@pytest.mark.parametrize("name", AGENTS)
def test_a_stored_agent_opens_and_goes_on_learning(stored, name):
    agent = (DQN if name.startswith("dqn") else TabularAgent).load(stored / name)
    when_saved = json.loads((stored / "q_values.json").read_text())[name]
    assert agent.q_values([0, 1, 2]) == pytest.approx(np.array(when_saved), abs=1e-5)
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
def test_a_stored_run_is_evaluated_and_resumed(stored, runner, name, budget):
    shutil.copytree(stored / name, "a")
    before, episodes = summary_of("a"), Path("a/episodes.csv").read_text()
    run(f"{runner} --evaluate a --no-pictures --out scored")
    score = "policy_value" if runner == "maze" else "greedy_return"
    assert summary_of("scored")[score] == pytest.approx(before[score])

    assert "episode's start" not in run(f"{runner} --resume a {budget}").err
    after = summary_of("a")
    assert (after["resumed_from_step"], after["steps"]) == (before["steps"], 400)
    assert after["updates"] - before["updates"] == 400 - before["steps"]
    assert Path("a/episodes.csv").read_text().startswith(episodes)
    assert after["episodes"] > before["episodes"]


def test_stored_seeds_are_extended_and_a_missing_one_is_made(stored):
    shutil.copytree(stored / "seeds_run", "a")
    maze = Path("a/seed-1/maze.txt").read_text()
    shutil.rmtree("a/seed-1")
    assert "2 different mazes" in run("maze --resume a --steps 400").out
    assert (summary_of("a")["steps"], Path("a/seed-1/maze.txt").read_text()) == (800, maze)


@pytest.mark.parametrize(("version", "conv"), [(3, "none"), (4, "2x3")])
def test_a_stored_agent_for_images_opens_with_its_own_network_and_memory(version, conv):
    folder = Path(__file__).parents[2] / f"format_{version}" / "image_saved"
    agent, frames = DQN.load(folder), np.arange(12 * 25).reshape(12, 5, 5) % 251
    assert agent.settings.conv == conv
    when_saved = json.loads((folder / "q_values.json").read_text())
    assert agent.q_values([frames[:2]]) == pytest.approx(np.array(when_saved), abs=1e-5)
    assert np.array_equal(agent.memory.arrays.s_next[1], frames[10:].ravel())  # the tenth step
    assert agent.learn() is not None
