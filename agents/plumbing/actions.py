"""Gymnasium's actions, numbered from 0, and the masks on them."""

import math
import operator
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.plumbing.errors import BadSpace, BadStep

MOST_COMBINATIONS = 4096


class Actions:
    """A `Discrete` space, which need not start at 0."""

    def __init__(self, space: Any) -> None:
        self.space, self.count, self.first = space, int(space.n), int(space.start)
        self.mask_sizes = {self.count}
        self.description = {"kind": "Discrete", "n": self.count, "start": self.first}

    def at(self, indices: Any) -> Any:
        """The action with an index, or those of an array of indices."""
        return self.first + (indices if isinstance(indices, np.ndarray) else int(indices))

    def index_of(self, action: Any) -> int:
        return index_in(self.space, action, "action")

    def places(self, mask_size: int) -> np.ndarray:
        """The values of a mask that must be set for each action: [count, parts]."""
        return np.arange(self.count)[:, None]

    def allowed(self, action_mask: Any) -> np.ndarray:
        """1 for each action that the mask allows: [count]."""
        mask = np.asarray(action_mask, bool).astype(np.float32)
        if mask.shape != (self.count,):
            raise BadStep(f"the action mask has shape {mask.shape}, not ({self.count},)")
        return mask


class JointActions(Actions):
    """Each combination of a `MultiDiscrete` or `MultiBinary` space. The last part turns fastest."""

    def __init__(self, space: Any) -> None:
        if isinstance(space, spaces.MultiBinary):
            space = spaces.MultiDiscrete(np.full(space.shape, 2), space.dtype)
        sizes = space.nvec.ravel().tolist()
        self.space, self.count = space, math.prod(sizes)
        if self.count > MOST_COMBINATIONS:
            raise BadSpace(
                f"the actions have {self.count:,} combinations, "
                f"past the limit of {MOST_COMBINATIONS:,}"
            )
        choices = np.array(list(np.ndindex(*sizes)))  # [count, parts]
        self.all = (choices.reshape(-1, *space.shape) + space.start).astype(space.dtype)
        self._indices = {tuple(a.ravel().tolist()): index for index, a in enumerate(self.all)}
        self._places = choices + np.cumsum([0, *sizes[:-1]])  # in a mask of the parts
        self.mask_sizes, self._size_of_parts = {self.count, sum(sizes)}, sum(sizes)
        self.description = {"kind": "MultiDiscrete", "n": space.nvec.tolist()}
        self.description |= {"start": space.start.tolist(), "dtype": self.all.dtype.name}

    def at(self, indices: Any) -> np.ndarray:
        return self.all.take(indices, axis=0)

    def index_of(self, action: Any) -> int:
        try:
            return self._indices[tuple(np.ravel(action).tolist())]
        except KeyError, ValueError:
            raise BadStep(f"the action {action!r} is not in {self.space}") from None

    def places(self, mask_size: int) -> np.ndarray:
        """A mask has a value for each choice of each part, or else for each combination."""
        return self._places if mask_size == self._size_of_parts else super().places(mask_size)

    def allowed(self, action_mask: Any) -> np.ndarray:
        mask = np.concatenate([np.ravel(part) for part in action_mask])
        fits = len(mask) in self.mask_sizes
        return super().allowed(mask[self.places(len(mask))].all(axis=1) if fits else mask)


def actions_of(space: spaces.Space[Any]) -> Actions:
    if isinstance(space, spaces.Discrete):
        return Actions(space)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return JointActions(space)
    raise BadSpace(f"actions must be Discrete, MultiDiscrete or MultiBinary, not {space}")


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
