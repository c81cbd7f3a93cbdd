"""The checkpoint file: nested dicts of JSON values and arrays, in one `.npz`, with no pickle.

docs/files.md describes the format.
"""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from agents.plumbing.errors import CheckpointError
from agents.plumbing.migration import MIGRATIONS

FORMAT = 4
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
    with replacing(Path(folder, NAME)) as file:
        np.savez(file, allow_pickle=False, json=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The file is replaced whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(folder: Folder) -> State:
    """The folder's checkpoint, with its agent in today's format."""
    path = Path(folder, NAME)
    if not path.is_file():
        raise CheckpointError(f"{folder} holds no {NAME}")
    try:
        with zipfile.ZipFile(path) as archive:
            text = _read_array(archive, "json").tobytes()
            version = int(json.loads(text)["format"])
            if version <= FORMAT:
                state = json.loads(text, object_hook=lambda item: _put_back(archive, item))
                for migrate in MIGRATIONS[version - 1 :]:
                    if "agent" in state:
                        migrate(state["agent"])
                return state
    except PermissionError as error:
        raise CheckpointError(f"{path} cannot be read: {error.strerror}") from error
    except MemoryError:
        raise
    except Exception as error:  # damaged bytes can fail anywhere in zipfile, NumPy or json
        raise CheckpointError(f"{path} is cut short or corrupt") from error
    raise CheckpointError(
        f"{path} has format {version}, and this release reads up to {FORMAT}: upgrade dqn-lab"
    )


def _put_back(archive: zipfile.ZipFile, item: State) -> State | np.ndarray:
    return _read_array(archive, item["$array"]) if "$array" in item else item


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        if file.read(1):  # zipfile verifies a checksum only on reaching the end
            raise ValueError(f"{name} is longer than its header says")
    return array
