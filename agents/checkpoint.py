"""The checkpoint file: nested dicts of JSON values and arrays, in one `.npz`, with no pickle.

docs/files.md describes the format.
"""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from agents.errors import CheckpointError

FORMAT = 1
NAME = "checkpoint.npz"

State = dict[str, Any]
Folder = str | os.PathLike[str]


def write(folder: Folder, state: State) -> None:
    """Replace the folder's checkpoint. The old one stays until the new one is whole on disk."""
    arrays: dict[str, Any] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        name = f"array_{len(arrays)}"
        arrays[name] = np.asarray(array)
        return {"$array": name}

    text = json.dumps({"format": FORMAT, **state}, default=set_aside)
    Path(folder).mkdir(parents=True, exist_ok=True)
    partial = Path(folder, ".partial")
    try:
        with partial.open("wb") as file:
            np.savez(
                file, allow_pickle=False, json=np.frombuffer(text.encode(), np.uint8), **arrays
            )
            file.flush()
            os.fsync(file.fileno())
        partial.replace(Path(folder, NAME))
    finally:
        partial.unlink(missing_ok=True)


def read(folder: Folder) -> State:
    path = Path(folder, NAME)
    if not path.is_file():
        raise CheckpointError(f"{folder} holds no {NAME}")
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            state = json.loads(
                archive["json"].tobytes(),
                object_hook=lambda item: archive[item["$array"]] if "$array" in item else item,
            )
        version = int(state["format"])
    except Exception as error:  # damaged bytes can fail anywhere in zipfile, NumPy or json
        raise CheckpointError(f"{path} is cut short or corrupt") from error
    if version > FORMAT:
        raise CheckpointError(
            f"{path} has format {version}, and this release reads up to {FORMAT}: upgrade dqn-lab"
        )
    return state


def save_agent(folder: Folder, agent_state: State) -> None:
    """Save an agent alone, but never over a run's checkpoint, which holds more."""
    if Path(folder, NAME).exists() and "run" in read(folder):
        raise CheckpointError(f"{folder} holds a run's checkpoint: save to another folder")
    write(folder, {"agent": agent_state})


def load_agent(folder: Folder, kind: str) -> State:
    """The agent's part of a checkpoint, whether `save` or a run wrote it."""
    state = read(folder)["agent"]
    if state["kind"] != kind:
        raise CheckpointError(f"{folder} holds a {state['kind']}: use {state['kind']}.load")
    return state


def rng_states(rngs: dict[str, np.random.Generator]) -> State:
    return {name: rng.bit_generator.state for name, rng in rngs.items()}


def restore_rngs(rngs: dict[str, np.random.Generator], states: State) -> None:
    for name, rng in rngs.items():
        rng.bit_generator.state = states[name]
