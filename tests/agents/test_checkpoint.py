"""Saving and loading an agent, and what happens when the file is not as it should be."""

import errno
import os

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from probes import S_NEXT, S, no_layers, snapshot, table_agent

from agents import DQN, TabularAgent, checkpoint
from agents.plumbing.errors import CheckpointError
from agents.settings import VARIANTS

SMALL = {"hidden": (8,), "memory": 50, "learn_start": 32, "target_every": 7, "horizon": 400}
STATE = {"name": "α", "numbers": [1, 0.1, None, 2**100], "inner": {"array": np.arange(6.0)}}


def play(agent, first, last):
    """A ring of five states, with episodes of seven steps."""
    actions = []
    for step in range(first, last):
        actions.append(a := agent.choose_action(step % 5))
        agent.learn()  # before storing, so that a step is still waiting when the agent is saved
        agent.store_transition(step % 5, a, a - step % 3, (step + 1) % 5, step % 7 == 6)
    return actions


@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        (DQN, {**SMALL, "optimizer": "rmsprop", "lr_decay": 0.1}),
        (DQN, {**SMALL, **VARIANTS["rainbow"], "noise_per": "episode"}),
        (TabularAgent, {"double": True, "first_values": (-2, 2), "epsilon_rule": "episodes"}),
        (TabularAgent, {"lr_power": 0.8, "epsilon_start": 1, "horizon": 200}),
    ],
    ids=["dqn", "rainbow", "double-q", "q-learning"],
)
@pytest.mark.parametrize("stop", [10, 60])
def test_fault_20_a_loaded_agent_goes_on_bit_for_bit(tmp_path, learner, settings, stop):
    agent = learner(Discrete(5), Discrete(3), seed=0, **settings)
    play(agent, 0, stop)
    agent.save(tmp_path / "new" / "folder")
    loaded = learner.load(tmp_path / "new" / "folder")
    assert play(loaded, stop, 120) == play(agent, stop, 120)
    assert snapshot(loaded) == snapshot(agent)


def test_an_agent_with_its_own_network_asks_for_it_again(tmp_path):
    table_agent([[1, 2], [3, 4]]).save(tmp_path)
    with pytest.raises(CheckpointError, match="pass network="):
        DQN.load(tmp_path)
    assert DQN.load(tmp_path, network=no_layers).q_values([S, S_NEXT]).tolist() == [[1, 2], [3, 4]]


def test_the_wrong_learner_and_the_wrong_spaces_are_named(tmp_path):
    agent = TabularAgent(Discrete(2), Discrete(2))
    agent.save(tmp_path)
    with pytest.raises(CheckpointError, match=r"use TabularAgent\.load"):
        DQN.load(tmp_path)
    with pytest.raises(CheckpointError, match="other observations or actions"):
        TabularAgent(Discrete(3), Discrete(2)).set_state(agent.get_state())


def test_save_never_replaces_a_runs_checkpoint(tmp_path):
    checkpoint.write(tmp_path, {"run": 1})
    with pytest.raises(CheckpointError, match="another folder"):
        TabularAgent(Discrete(2), Discrete(2)).save(tmp_path)
    assert checkpoint.read(tmp_path)["run"] == 1


def is_whole(state):
    array = state["inner"]["array"]
    same_values = (state["name"], state["numbers"]) == (STATE["name"], STATE["numbers"])
    return same_values and array.dtype == float and array.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.fixture
def saved(tmp_path):
    checkpoint.write(tmp_path, STATE)
    return tmp_path / checkpoint.NAME


def test_a_checkpoint_cut_anywhere_is_refused(saved):
    whole = saved.read_bytes()
    for size in range(len(whole)):
        saved.write_bytes(whole[:size])
        with pytest.raises(CheckpointError, match="cut short or corrupt"):
            checkpoint.read(saved.parent)


def test_a_changed_byte_is_refused_or_harmless(saved):
    whole, refused = saved.read_bytes(), 0
    for at in range(len(whole)):
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            assert is_whole(checkpoint.read(saved.parent))
        except CheckpointError:
            refused += 1
    assert refused > len(whole) / 2  # the rest is in zip fields that nothing reads


def test_a_changed_shape_in_a_large_array_is_refused(tmp_path):
    checkpoint.write(tmp_path, {"rows": np.ones((9000, 4))})
    path = tmp_path / checkpoint.NAME
    path.write_bytes(path.read_bytes().replace(b"(9000, 4)", b"(1000, 4)"))
    with pytest.raises(CheckpointError, match="cut short or corrupt"):
        checkpoint.read(tmp_path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    checkpoint.write(tmp_path, {"format": checkpoint.FORMAT + 1, "new": {"$array": "elsewhere"}})
    with pytest.raises(CheckpointError, match=rf"has format {checkpoint.FORMAT + 1}.*upgrade"):
        checkpoint.read(tmp_path)


def test_a_missing_checkpoint_and_one_without_an_agent(saved, tmp_path):
    with pytest.raises(CheckpointError, match=r"holds no checkpoint\.npz"):
        TabularAgent.load(tmp_path / "gone")
    with pytest.raises(CheckpointError, match="holds no agent"):
        TabularAgent.load(saved.parent)


def test_objects_are_never_pickled(saved):
    with pytest.raises(ValueError, match="allow_pickle"):
        checkpoint.write(saved.parent, {"objects": np.array([{}])})
    assert is_whole(checkpoint.read(saved.parent))


def test_a_full_disk_leaves_the_last_checkpoint_and_nothing_else(saved, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        checkpoint.write(saved.parent, {"later": np.zeros(9)})
    assert list(saved.parent.iterdir()) == [saved]
    assert is_whole(checkpoint.read(saved.parent))
