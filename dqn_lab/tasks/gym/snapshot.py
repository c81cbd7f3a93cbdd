"""The data that an environment and its wrappers keep from one episode to the next.

It is numbers and arrays, alone or in lists, tuples, sets and dicts, and Gymnasium's running means.
Other attributes are left out.
"""

import json
import re
import zlib
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.wrappers.utils import RunningMeanStd

from agents.plumbing.replayable import Env, layers

Data = dict[str, Any]  # by attribute, in a form that a checkpoint takes
SMALL = 1000  # bytes
CONTAINERS = {"list": list, "tuple": tuple, "set": set, "deque": deque, "dict": dict}


class Snapshots:
    """Of environments like `env`, which is new. They hold the data of each layer.

    A core that cannot be copied may hold handles, which mean nothing to another process. Leave
    it out then.
    """

    def __init__(self, env: Env) -> None:
        self._as_made = [digests(data_of(layer)) for layer in layers(env)]

    def take(self, env: Env, with_core: bool) -> list[Data]:
        pairs = zip(list(layers(env))[: None if with_core else -1], self._as_made, strict=False)
        return [to_save(data_of(layer), as_made) for layer, as_made in pairs]

    def put_back(self, env: Env, state: list[Data], with_core: bool) -> None:
        for layer, data in zip(list(layers(env))[: None if with_core else -1], state, strict=False):
            put_back(layer, data)


def data_of(holder: object) -> Data:
    data = {}
    for name, value in vars(holder).items():
        with suppress(TypeError, RecursionError):
            if not isinstance(value, str):
                data[name] = _encode(value)
    return data


def digests(data: Data) -> dict[str, int]:
    return {name: zlib.crc32(_as_bytes(value)) for name, value in data.items()}


def to_save(data: Data, as_made: dict[str, int]) -> Data:
    """All but the large tables that a new environment has too. Small ones may match by chance."""
    texts = {name: _as_bytes(value) for name, value in data.items()}
    same = {name for name, text in texts.items() if zlib.crc32(text) == as_made.get(name)}
    return {name: data[name] for name in data if name not in same or len(texts[name]) < SMALL}


def _as_bytes(value: Any) -> bytes:
    """A long array stands as its checksum, repeated so that it does not count as small."""

    def of_array(array: np.ndarray) -> list[int]:
        return [zlib.crc32(array.tobytes())] * min(array.size, SMALL)

    return json.dumps(value, default=of_array).encode()


def put_back(holder: object, data: Data) -> None:
    """A container is filled again in place, so a deque keeps its length and a dict its default."""
    other_attributes = vars(holder).keys() - data_of(holder).keys()
    for name, encoded in data.items():
        old, new = vars(holder).get(name), _decode(encoded)
        if name in other_attributes or isinstance(new, str):
            continue
        if isinstance(old, dict | deque) and isinstance(new, dict | deque):
            old.clear()
            old.update(new) if isinstance(old, dict) else old.extend(new)
        else:
            vars(holder)[name] = new


def _encode(value: Any) -> Any:
    for tag, kind in CONTAINERS.items():
        if isinstance(value, kind) and not hasattr(value, "_fields"):
            return {tag: [_encode(part) for part in (value.items() if tag == "dict" else value)]}
    if isinstance(value, RunningMeanStd):
        return {"moments": [_encode(part) for part in (value.mean, value.var, value.count)]}
    if isinstance(value, np.generic):
        return {"scalar": [_checked(np.asarray(value))]}
    return _checked(value)


def _decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return _checked(value)
    [(tag, parts)] = value.items()
    if tag == "moments":
        moments = RunningMeanStd()
        moments.mean, moments.var, moments.count = map(_decode, parts)
        return moments
    return _checked(parts[0])[()] if tag == "scalar" else CONTAINERS[tag](map(_decode, parts))


def _checked(value: Any) -> Any:
    """Text that could be a path is no data, since a saved run must not steer where files go."""
    is_array = isinstance(value, np.ndarray) and not value.dtype.hasobject
    is_text = type(value) is str and not re.search(r"[/\\:]", value)
    if is_array or is_text or value is None or type(value) in (bool, int, float):
        return value
    raise TypeError(f"{type(value).__name__} is not data")
