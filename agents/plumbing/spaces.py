"""Gymnasium's observations and actions, as the numbers that the agent works on."""

import math
import re
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces

from agents.plumbing import observations
from agents.plumbing.actions import actions_of, index_in
from agents.plumbing.errors import BadSpace, BadStep, CheckpointError

MOST_INPUTS = 1 << 22  # State numbers are kept as float32, which holds these exactly.
MOST_REMEMBERED = 1024  # observations that were acted on and have not been stored yet
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
WIDE = ", 'wide': True"  # in a description, of a Box whose numbers float32 would round
NUMBER_TYPES = re.compile(
    rf"{WIDE}|, 'pixels': '\w+'"
)  # An agent fits spaces that differ in these.


class Step(NamedTuple):
    """A transition without its reward, as the agents keep it."""

    s: np.ndarray
    a: int
    s_next: np.ndarray
    terminated: bool
    ended: bool
    allowed_next: np.ndarray


class Encoded(NamedTuple):
    """An observation or a mask that is a row of numbers already."""

    row: np.ndarray


class Encoder:
    """Observations become rows of floats, and actions the indices 0 to `actions` − 1.

    A `Discrete` observation stays one number, out of `states`, for the network to look up, and so
    does any observation `for_table`. Any other is flattened as Gymnasium does it. If `precise`, one
    that float32 would round stays in float64, so that a small change on a huge number survives
    until it is standardised. One that is an image of bytes, or the like, keeps its type.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        precise: bool = False,
        for_table: bool = False,
        conv: str = "none",
    ) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self.numbering = numbering = actions_of(action_space)
        self.actions, self.action_at, self.action_index = (
            numbering.count, numbering.at, numbering.index_of
        )  # fmt: skip
        self.description = [
            observations.describe(observation_space, for_table),
            numbering.description,
        ]
        self.all_allowed = np.ones(self.actions, np.float32)

        is_numbered = for_table or isinstance(observation_space, spaces.Discrete)
        self.choices = observations.choices(observation_space) if is_numbered else []
        self.states = math.prod(map(len, self.choices)) if is_numbered else None
        self.inputs = 1 if self.states else spaces.flatdim(observation_space)
        if (width := self.states or self.inputs) > MOST_INPUTS:
            raise BadSpace(
                f"an observation has {width:,} values, past the limit of {MOST_INPUTS:,}"
            )
        self.mask_columns = self._find_mask()
        self.has_mask = self.mask_columns is not None
        self.float_type = np.float64 if precise and WIDE in str(self.description) else np.float32
        self.images = observations.images_in(observation_space, conv)
        own = (image.narrow_type for image in self.images if image.columns == slice(0, self.inputs))
        self.dtype: Any = next(own, None) or self.float_type
        self._acted_on: dict[int, tuple[Any, np.ndarray]] = {}  # by the observation's id
        self._last_next: tuple[Any, Any] = (None, None)

    @classmethod
    def for_network(cls, observation_space: Any, action_space: Any, settings: Any) -> Self:
        return cls(observation_space, action_space, settings.normalize, conv=settings.conv)

    def _find_mask(self) -> slice | None:
        """Where a `Dict`'s action_mask lies, among a row's numbers or a state's `choices`."""
        first = 0
        for name, part in observations.leaves(self.observation_space):
            size = len(observations.choices(part)) if self.states else spaces.flatdim(part)
            if name == "['action_mask']" and math.prod(part.shape or ()) == size:
                return slice(first, first + size) if size in self.numbering.mask_sizes else None
            first += size
        return None

    def encode(self, observation: Any) -> np.ndarray:
        """A checked copy of `observation`: [inputs]."""
        space = self.observation_space
        if isinstance(observation, Encoded):
            return observation.row
        if isinstance(space, spaces.Discrete):
            return np.array([index_in(space, observation, "observation")], np.float32)
        try:
            if self.states:
                state = observations.state_number(space, self.choices, observation)
                return np.array([state], np.float32)
            is_plain = self.images and isinstance(observation, np.ndarray)
            if is_plain and (observation.shape, observation.dtype) == (space.shape, space.dtype):
                values = observation.ravel()
            else:
                values = observations.flatten(space, observation)
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            raise BadStep(f"the observation does not fit {space}: {error}") from error
        row = self._in_own_type(values)
        if np.count_nonzero(np.isfinite(row)) < len(row):
            raise BadStep("the observation holds NaN or infinity")
        return row

    def _in_own_type(self, values: np.ndarray) -> np.ndarray:
        for image in self.images:
            image.check_values(values)
        return values.astype(self.dtype)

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
        row_next, (last, row_of_last) = self.encode(s_next), self._last_next
        terminated, allowed = self.ending(row_next, terminated, truncated, next_mask)
        _, row = self._acted_on.pop(id(s), (None, None))
        if row is None and s is s_next is last and (row_next != row_of_last).any():
            raise BadStep(
                "s and s_next are one object that changes in place: copy s before the step"
            )
        row = self.encode(s) if row is None else row
        self._last_next = s_next, row_next
        ended = terminated or bool(truncated)
        return Step(row, self.action_index(a), row_next, terminated, ended, allowed)

    def ending(
        self, row_next: np.ndarray, terminated: Any, truncated: Any, next_mask: Any
    ) -> tuple[bool, np.ndarray]:
        """Whether nothing follows a step, and what is allowed next.

        A cut step that allows no action has no next value, as if it had terminated.
        """
        if terminated or (truncated and not self._as_masked(next_mask, row_next).any()):
            return True, self.all_allowed
        return False, self.allowed(next_mask, row_next)

    def encode_each(self, given: Any) -> np.ndarray:
        """[len(given), inputs]. A plain array with no fault in it is taken all at once."""
        space = self.observation_space
        if isinstance(given, np.ndarray) and given.shape[1:] == space.shape:
            if isinstance(space, spaces.Discrete) and given.dtype.kind == "i":
                indices = given - space.start
                if np.all((indices >= 0) & (indices < space.n)):
                    return indices.astype(np.float32)[:, None]
            elif isinstance(space, spaces.Box) and given.dtype.kind in "bfiu":
                rows = self._in_own_type(given.reshape(-1, self.inputs))
                if np.isfinite(rows).all():
                    return rows
        return np.reshape([self.encode(s) for s in given], (-1, self.inputs))

    def allowed(self, action_mask: Any, row: np.ndarray) -> np.ndarray:
        """1 for each action that is allowed in the state `row`: [actions]."""
        mask = self._as_masked(action_mask, row)
        if mask is not self.all_allowed and not mask.any():
            raise BadStep("the action mask allows no action")
        return mask

    def _as_masked(self, action_mask: Any, row: np.ndarray) -> np.ndarray:
        """With no `action_mask`, the observation's own counts, if it has one."""
        if action_mask is None and self.mask_columns:
            if self.states:
                row = np.array(np.unravel_index(int(row[0]), list(map(len, self.choices))))
            action_mask = row[self.mask_columns]
        if isinstance(action_mask, Encoded):
            return action_mask.row
        return self.all_allowed if action_mask is None else self.numbering.allowed(action_mask)

    def allowed_in_each(self, action_masks: Any, rows: np.ndarray) -> np.ndarray:
        """[len(rows), actions], or one row that serves all."""
        if action_masks is None and not self.has_mask:
            return self.all_allowed[None]
        masks = [None] * len(rows) if action_masks is None else action_masks
        pairs = zip(masks, rows, strict=True)
        return np.reshape([self.allowed(*pair) for pair in pairs], (-1, self.actions))

    def check_same(self, description: list[dict[str, Any]]) -> None:
        if NUMBER_TYPES.sub("", str(description)) != NUMBER_TYPES.sub("", str(self.description)):
            raise CheckpointError("the saved agent was trained on other observations or actions")


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """TensorFlow takes an array without copying it only if it starts at a multiple of 64 bytes."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def check_reward(r: float) -> None:
    try:
        is_finite = abs(float(r)) <= LARGEST_FLOAT32
    except TypeError, ValueError:
        is_finite = False
    if not is_finite:
        raise BadStep(f"the reward is {r}, not a finite number")
