"""Gymnasium's observations and actions, as the numbers that the agent works on."""

import math
import operator
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from agents.plumbing.errors import BadSpace, BadStep, CheckpointError, SettingError

MOST_INPUTS = 1 << 22  # State numbers are kept as float32, which holds these exactly.
MOST_REMEMBERED = 1024  # observations that were acted on and have not been stored yet
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
MOST_MEMORY_BYTES = 16e9
WIDE = ", 'wide': True"  # in a description, of a Box whose numbers float32 would round


class Step(NamedTuple):
    """A transition without its reward, as the agents keep it."""

    s: np.ndarray
    a: int
    s_next: np.ndarray
    terminated: bool
    ended: bool
    allowed_next: np.ndarray


class Encoder:
    """Observations become rows of floats, and actions the indices 0 to `actions` − 1.

    A `Discrete` observation stays one number, out of `states`, for the network to look up.
    Any other is flattened as Gymnasium does it. If `precise`, one that float32 would round stays
    in float64, so that a small change on a huge number survives until it is standardised.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        precise: bool = False,
    ) -> None:
        if not isinstance(action_space, spaces.Discrete):
            raise BadSpace(f"the action space must be Discrete, not {action_space}")
        self.observation_space, self.action_space = observation_space, action_space
        self.description = [describe(observation_space), describe(action_space)]
        self.actions, self.first_action = int(action_space.n), int(action_space.start)
        self.all_allowed = np.ones(self.actions, np.float32)

        width = spaces.flatdim(observation_space)
        if width > MOST_INPUTS:
            raise BadSpace(
                f"an observation has {width:,} values, past the limit of {MOST_INPUTS:,}"
            )
        self.states = width if isinstance(observation_space, spaces.Discrete) else None
        self.inputs = 1 if self.states else width
        self.dtype = np.float64 if precise and WIDE in str(self.description) else np.float32
        self._acted_on: dict[int, tuple[Any, np.ndarray]] = {}  # by the observation's id
        self._last_next: tuple[Any, Any] = (None, None)

    def encode(self, observation: Any) -> np.ndarray:
        """A checked copy of `observation`: [inputs]."""
        space = self.observation_space
        if isinstance(space, spaces.Discrete):
            return np.array([index_in(space, observation, "observation")], np.float32)
        try:
            row = _flatten(space, observation).astype(self.dtype)
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            raise BadStep(f"the observation does not fit {space}: {error}") from error
        if not np.isfinite(row).all():
            raise BadStep("the observation holds NaN or infinity")
        return row

    # Some environments change their one observation array in place, so that by the time a
    # step is stored, `s` has turned into `s_next`.

    def encode_and_keep(self, s: Any) -> np.ndarray:
        """Encode `s` to act on it, and keep that for `encode_step`."""
        row = self.encode(s)
        if len(self._acted_on) == MOST_REMEMBERED:
            del self._acted_on[next(iter(self._acted_on))]
        self._acted_on[id(s)] = s, row
        return row

    def encode_step(
        self, s: Any, a: Any, s_next: Any, terminated: Any, truncated: Any, next_mask: Any
    ) -> Step:
        """`s` is taken as it was when the agent acted on it."""
        # A cut step that allows no action has no next value, as if it had terminated.
        terminated = bool(
            terminated or (truncated and next_mask is not None and not any(next_mask))
        )
        a, allowed = index_in(self.action_space, a, "action"), self.all_allowed
        allowed = allowed if terminated else self.allowed(next_mask)
        row_next, (last, row_of_last) = self.encode(s_next), self._last_next
        _, row = self._acted_on.pop(id(s), (None, None))
        if row is None and s is s_next is last and (row_next != row_of_last).any():
            raise BadStep(
                "s and s_next are one object that changes in place: copy s before the step"
            )
        row = self.encode(s) if row is None else row
        self._last_next = s_next, row_next
        return Step(row, a, row_next, terminated, terminated or bool(truncated), allowed)

    def encode_each(self, observations: Any) -> np.ndarray:
        """[len(observations), inputs]."""
        space, given = self.observation_space, observations
        is_array_of_integers = isinstance(given, np.ndarray) and given.dtype.kind == "i"
        if isinstance(space, spaces.Discrete) and is_array_of_integers and given.ndim == 1:
            indices = given - space.start
            if np.all((indices >= 0) & (indices < space.n)):
                return indices.astype(np.float32)[:, None]  # all at once
        return np.reshape([self.encode(s) for s in observations], (-1, self.inputs))

    def allowed(self, action_mask: Any) -> np.ndarray:
        """1 for each action that `action_mask` allows, or for all if it is None: [actions]."""
        if action_mask is None:
            return self.all_allowed
        mask = np.asarray(action_mask, bool).astype(np.float32)
        if mask.shape != (self.actions,):
            raise BadStep(f"the action mask has shape {mask.shape}, not ({self.actions},)")
        if not mask.any():
            raise BadStep("the action mask allows no action")
        return mask

    def allowed_in_each(self, action_masks: Any) -> np.ndarray:
        """[len(action_masks), actions], or one row that serves all."""
        masks = [None] if action_masks is None else action_masks
        return np.reshape([self.allowed(mask) for mask in masks], (-1, self.actions))

    def make_arrays(self, count: int) -> dict[str, np.ndarray]:
        """Room for `count` transitions, by field."""
        row, mask = np.dtype((self.dtype, (self.inputs,))), np.dtype((np.float32, (self.actions,)))
        types = {"s": row, "a": np.dtype(np.int32), "r": np.dtype(np.float32), "s_next": row}
        types |= {"terminated": np.dtype(bool), "ended": np.dtype(bool), "allowed_next": mask}
        if count * sum(kind.itemsize for kind in types.values()) > MOST_MEMORY_BYTES:
            raise SettingError("memory", f"of {count:,} would pass the limit of 16 GB here")
        return {name: aligned_zeros((count, *t.shape), t.base) for name, t in types.items()}

    def check_same(self, description: list[dict[str, Any]]) -> None:
        if str(description).replace(WIDE, "") != str(self.description).replace(WIDE, ""):
            raise CheckpointError("the saved agent was trained on other observations or actions")


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """TensorFlow takes an array without copying it only if it starts at a multiple of 64 bytes."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def _flatten(space: spaces.Space[Any], value: Any) -> np.ndarray:
    """Gymnasium's `flatten`, which on its own lets misshapen and out-of-range parts through."""
    match space:
        case spaces.Box() | spaces.MultiBinary():
            array = np.array(value, float)
            if array.shape != space.shape and array.squeeze().shape != _squeezed(space.shape):
                raise ValueError(f"it has shape {array.shape}")
            return array.ravel()
        case spaces.Tuple():
            if len(value) != len(space):
                raise ValueError(f"it has {len(value)} parts")
            return np.concatenate(list(map(_flatten, space.spaces, value)))
        case spaces.Dict():
            if not value.keys() >= space.spaces.keys():  # a loaded agent has plain keys
                value = {_plain(key): part for key, part in value.items()}
            return np.concatenate([_flatten(part, value[key]) for key, part in space.items()])
        case spaces.Discrete():
            index_in(space, value, "part")
        case spaces.MultiDiscrete():
            value = np.asarray(value).astype(space.dtype)
            if value not in space:
                raise ValueError(f"{value} is not in {space}")
    return np.asarray(spaces.flatten(space, value), float)


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def check_reward(r: float) -> None:
    try:
        is_finite = abs(float(r)) <= LARGEST_FLOAT32
    except (TypeError, ValueError):
        is_finite = False
    if not is_finite:
        raise BadStep(f"the reward is {r}, not a finite number")


def index_in(space: spaces.Discrete, value: Any, what: str) -> int:
    """The place of `value` in `space`, which need not start at 0."""
    first, count = int(space.start), int(space.n)
    try:
        index = operator.index(value) - first
    except TypeError:
        index = -1
    if not 0 <= index < count:
        raise BadStep(f"the {what} {value!r} is not in {space}")
    return index


def describe(space: spaces.Space[Any]) -> dict[str, Any]:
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
        case spaces.Box() | spaces.MultiBinary():
            wide = {} if np.can_cast(space.dtype, np.float32) else {"wide": True}
            return {"kind": "Box", "shape": list(space.shape)} | wide
        case spaces.Tuple():
            return {"kind": "Tuple", "parts": [describe(part) for part in space.spaces]}
        case spaces.Dict():
            parts = [[_plain(key), describe(part)] for key, part in space.items()]
            return {"kind": "Dict", "parts": parts}
    raise BadSpace(
        f"{type(space).__name__} observations are not supported: "
        "use Discrete or Box, or tuples and dicts of them"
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


def rebuild(description: dict[str, Any]) -> spaces.Space[Any]:
    """A space that codes as the described one did."""
    match description["kind"]:
        case "Discrete":
            return spaces.Discrete(description["n"], start=description["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(description["n"], start=description["start"])
        case "Box":
            dtype = np.float64 if description.get("wide") else np.float32
            return spaces.Box(-np.inf, np.inf, tuple(description["shape"]), dtype)
        case "Tuple":
            return spaces.Tuple([rebuild(part) for part in description["parts"]])
    return spaces.Dict([(key, rebuild(part)) for key, part in description["parts"]])
