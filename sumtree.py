"""A sum tree: draw slots in proportion to their priorities, in O(log n) each.

The leaves hold the priorities and every parent holds the sum of its children:

                    42
            29              13
        13      16       3      10
       3  10  12   4   1   2   8   2
       0   1   2   3   4   5   6   7      slots

Laid end to end, the leaves cover the masses from 0 to the total, 42. To find a mass, go
left if it is below the left sum; if not, subtract the left sum and go right. Mass 24 is
below 29 (left), not below 13 (right, 11 remain), and below 12 (left): the third leaf.

>>> tree = SumTree(capacity=8)
>>> tree.update(range(8), [3, 10, 12, 4, 1, 2, 8, 2])
>>> tree.total
42.0
>>> tree.find([24.0])
array([2])

Each level is one array, so the children of node i are nodes 2i and 2i + 1 of the next.
With a fan-out above 2, a node has more children, and the same slots are found in fewer levels.

This file needs NumPy alone and works when copied elsewhere.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = Any  # an array of `xp`


class SumTree:
    """`capacity` priorities, all 0 at first. Every method takes a whole batch.

    `write`, `walk` and `draw` are the algorithm. They check nothing and run on `xp`, which
    is NumPy or a module with the same names. `update`, `find` and `sample` check their
    input first.
    """

    def __init__(self, capacity: int, fan_out: int = 2, xp: Any = np) -> None:
        if capacity < 1 or fan_out < 2:
            raise ValueError("a sum tree needs a capacity of 1 or more and a fan-out of 2 or more")
        self.capacity, self.fan_out, self.xp = capacity, fan_out, xp

        # From the root's children down to the leaves. Row i holds the children of node i, so
        # the picture's tree begins [[29, 13]], [[13, 16], [3, 10]]. `put` counts along the rows.
        self.levels: list[Array] = []
        nodes = capacity
        while nodes > 1 or not self.levels:
            nodes = math.ceil(nodes / fan_out)
            self.levels.insert(0, xp.zeros((nodes, fan_out), np.float64))

        self._largest = np.finfo(np.float64).max / (2 * capacity)  # This keeps the total finite.

    def write(self, slots: Array, priorities: Array) -> None:
        """Set the leaves, then add up each ancestor anew, so that no rounding piles up."""
        nodes, sums = slots, priorities
        for level in reversed(self.levels):
            level.put(nodes, sums)
            nodes = nodes // self.fan_out
            children = level.take(nodes, axis=0)  # [batch, fan_out]
            is_binary = self.fan_out == 2
            sums = children[:, 0] + children[:, 1] if is_binary else self.xp.sum(children, axis=1)

    def walk(self, masses: Array) -> Iterator[tuple[Array, Array]]:
        """Go down from the root. For each level, yield the nodes and the masses that remain."""
        nodes = self.xp.zeros_like(masses, np.int32)
        choose = self._left_or_right if self.fan_out == 2 else self._among_many
        for level in self.levels:
            child, masses = choose(level.take(nodes, axis=0), masses)
            nodes = nodes * self.fan_out + child
            yield nodes, masses

    def _left_or_right(self, children: Array, masses: Array) -> tuple[Array, Array]:
        """Go left if the mass is below the left sum. If not, subtract that sum and go right."""
        left, right = children[:, 0], children[:, 1]
        goes_right = (masses >= left) & (right > 0)  # Rounding must not lead into an empty child.
        return goes_right, masses - left * goes_right

    def _among_many(self, children: Array, masses: Array) -> tuple[Array, Array]:
        """Go into the first child whose share ends above the mass, and subtract those before it."""
        xp = self.xp
        ends = xp.cumsum(children, axis=1)
        masses = xp.minimum(masses, ends[:, -1] * (1 - 1e-15))  # Rounding must not pass the last.
        child = xp.argmax(ends > masses[:, None], axis=1)
        chosen = self.fan_out * np.arange(masses.shape[0], dtype=np.int32) + child
        before = xp.take(ends, chosen) - xp.take(children, chosen)
        return child, xp.maximum(masses - before, 0.0)

    def draw(self, uniforms: Array) -> Array:
        """One slot from each of n equal parts of the total, given n numbers in [0, 1)."""
        return self._leaves(self.stratify(uniforms))

    def _leaves(self, masses: Array) -> Array:
        nodes, _ = list(self.walk(masses))[-1]
        return nodes

    def stratify(self, uniforms: Array) -> Array:
        """One mass in each of n equal parts of the total, given n numbers in [0, 1)."""
        count = uniforms.shape[0]
        return (uniforms + np.arange(count, dtype=np.float64)) * (self._total() / count)

    def priorities(self, slots: Array) -> Array:
        """The priorities that `slots` hold."""
        return self.levels[-1].take(slots)

    @property
    def total(self) -> float:
        """The sum of all priorities."""
        return float(self._total())

    def update(self, slots: ArrayLike, priorities: ArrayLike) -> None:
        """Set priorities. The last write to a slot wins. Bad input changes nothing."""
        slots, priorities = np.ravel(slots), np.ravel(priorities).astype(np.float64, copy=False)
        if priorities.size not in (1, slots.size):
            raise ValueError(f"got {slots.size} slots but {priorities.size} priorities")
        if slots.size == 0:
            return
        if slots.dtype.kind not in "iu" or slots.min() < 0 or slots.max() >= self.capacity:
            raise IndexError(f"slots must be whole numbers from 0 to {self.capacity - 1}")
        if not (priorities.min() >= 0 and priorities.max() <= self._largest):
            raise ValueError(f"priorities must be numbers from 0 to {self._largest:.0e}")
        self.write(slots.astype(np.intp, copy=False), priorities)

    def find(self, masses: ArrayLike) -> NDArray[np.intp]:
        """The slot that covers each mass. It always has a positive priority."""
        masses = np.asarray(masses, np.float64).ravel()
        self._refuse_if_empty()
        if not np.all((masses >= 0) & (masses <= self.total * (1 + 1e-9))):
            raise ValueError(f"masses must lie between 0 and the total, {self.total}")
        return self._leaves(masses).astype(np.intp)

    def sample(self, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Draw `count` slots in proportion to their priorities, stratified."""
        if count < 1:
            raise ValueError(f"count must be 1 or more, not {count}")
        self._refuse_if_empty()
        return self.draw(rng.random(count)).astype(np.intp)

    def _total(self) -> Array:
        return self.xp.sum(self.levels[0][0])

    def _refuse_if_empty(self) -> None:
        if self.total == 0:
            raise ValueError("the tree is empty: every priority is 0")
