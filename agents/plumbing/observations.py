"""Observation spaces: flattened, numbered for a table, and described for a checkpoint."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.plumbing.actions import index_in
from agents.plumbing.errors import BadSpace
from agents.plumbing.images import Image, find_images, looks_like_image

Space = spaces.Space[Any]


def leaves(space: Space, name: str = "") -> Iterator[tuple[str, Space]]:
    """The parts that hold numbers, in their order in a flattened row, each with its path."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(part, f"{name}[{_plain(key)!r}]")
    else:
        yield name, space


def images_in(space: Space, conv: str) -> list[Image]:
    describe(space)  # It refuses a space that cannot be flattened.
    return find_images([part for _, part in leaves(space)], conv)


def _with_values(space: Space, value: Any) -> list[tuple[Any, Any]]:
    """Each of the `leaves`, with its part of an observation."""
    if isinstance(space, spaces.Tuple):
        if len(value) != len(space):
            raise ValueError(f"it has {len(value)} parts")
        pairs = zip(space.spaces, value, strict=True)
    elif isinstance(space, spaces.Dict):
        if not value.keys() >= space.spaces.keys():  # a loaded agent has plain keys
            value = {_plain(key): part for key, part in value.items()}
        pairs = zip(space.spaces.values(), [value[key] for key in space.spaces], strict=True)
    else:
        return [(space, value)]
    return [leaf for pair in pairs for leaf in _with_values(*pair)]


def flatten(space: Space, value: Any) -> np.ndarray:
    """Gymnasium's `flatten`, which on its own lets misshapen and out-of-range parts through."""
    if isinstance(space, spaces.Box):
        return _flatten_leaf(space, value)
    return np.concatenate([_flatten_leaf(*leaf) for leaf in _with_values(space, value)])


def _flatten_leaf(space: Any, value: Any) -> np.ndarray:
    if isinstance(space, spaces.Discrete):
        one_hot = np.zeros(space.n)
        one_hot[index_in(space, value, "part")] = 1
        return one_hot
    if isinstance(space, spaces.MultiDiscrete):
        return np.asarray(spaces.flatten(space, _checked(space, value)), float)
    array = np.asarray(value, float)
    if array.shape != space.shape and array.squeeze().shape != _squeezed(space.shape):
        raise ValueError(f"it has shape {array.shape}")
    return array.ravel()


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _checked(space: Any, value: Any) -> np.ndarray:
    if (array := np.asarray(value).astype(space.dtype)) not in space:
        raise ValueError(f"{value} is not in {space}")
    return array


def choices(space: Space) -> list[range]:
    """The values that each number of an observation can take. A table needs them to be few."""
    ranges: list[range] = []
    for _, part in leaves(space):
        if isinstance(part, spaces.MultiBinary):
            part = spaces.MultiDiscrete(np.full(part.shape, 2))
        if not isinstance(part, spaces.Discrete | spaces.MultiDiscrete):
            raise BadSpace(
                "a table needs Discrete observations, or tuples and dicts of them, "
                f"such as a maze's one-hot cells, not {part}"
            )
        sizes = part.n if isinstance(part, spaces.Discrete) else part.nvec
        firsts = np.ravel(part.start)
        ranges += map(range, firsts.tolist(), (firsts + np.ravel(sizes)).tolist(), strict=True)
    return ranges


def state_number(space: Space, ranges: list[range], value: Any) -> int:
    """The place of an observation among all combinations of its `choices`."""
    numbers: list[Any] = []
    state = 0
    for part, held in _with_values(space, value):
        numbers += [held] if isinstance(part, spaces.Discrete) else np.ravel(held).tolist()
    for number, allowed in zip(numbers, ranges, strict=True):
        state = state * len(allowed) + allowed.index(number)
    return state


def describe(space: Space, for_table: bool = False) -> dict[str, Any]:
    """What the encoder needs of a space, as JSON. A Box's bounds are not part of that."""
    match space:
        case spaces.Discrete():
            return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            return {
                "kind": "MultiDiscrete",
                "n": space.nvec.tolist(),
                "start": space.start.tolist(),
            }
        case spaces.MultiBinary() if for_table:
            return describe(spaces.MultiDiscrete(np.full(space.shape, 2)))
        case spaces.Box() | spaces.MultiBinary():
            wide = {} if np.can_cast(space.dtype, np.float32) else {"wide": True}
            pixels = {"pixels": str(space.dtype)} if looks_like_image(space) else {}
            return {"kind": "Box", "shape": list(space.shape)} | wide | pixels
        case spaces.Tuple():
            return {"kind": "Tuple", "parts": [describe(part, for_table) for part in space.spaces]}
        case spaces.Dict():
            parts = [[_plain(key), describe(part, for_table)] for key, part in space.items()]
            return {"kind": "Dict", "parts": parts}
    raise BadSpace(
        f"{type(space).__name__} observations are not supported: "
        "use Discrete or Box, or tuples and dicts of them, perhaps through a wrapper"
    )


def _plain(key: Any) -> Any:
    """A `Dict`'s key in a form that JSON keeps. Numbers and text still equal the original."""
    if isinstance(key, np.generic):
        return _plain(key.item())
    if isinstance(key, Enum):
        return key.value if isinstance(key, int | str) else str(key)
    if isinstance(key, int | float | str | None):
        return key
    if isinstance(key, tuple):
        return repr(tuple(map(_plain, key)))
    raise BadSpace(f"the Dict key {key!r} cannot be saved: use text, numbers, enums or tuples")


def rebuild(description: dict[str, Any]) -> Space:
    """A space that codes as the described one did."""
    match description["kind"]:
        case "Discrete":
            return spaces.Discrete(description["n"], start=description["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(
                description["n"], description.get("dtype", np.int64), start=description["start"]
            )
        case "Box" if "pixels" in description:
            return spaces.Box(0, 1, tuple(description["shape"]), description["pixels"])
        case "Box":
            dtype = np.float64 if description.get("wide") else np.float32
            return spaces.Box(-np.inf, np.inf, tuple(description["shape"]), dtype)
        case "Tuple":
            return spaces.Tuple([rebuild(part) for part in description["parts"]])
    return spaces.Dict([(key, rebuild(part)) for key, part in description["parts"]])
