"""The replay memory: uniform or prioritized, with n-step returns.

It runs on NumPy arrays for the Python driver and on tensors for the fused one (`xp`).
The random numbers and the count of transitions stored so far come from the caller.
"""

from typing import Any, NamedTuple

import numpy as np

from agents.errors import SettingError
from agents.settings import Settings
from sumtree import Array, SumTree

PRIORITY_FLOOR = 0.01  # a transition with no error can still be drawn
FAN_OUT = 16
MOST_BYTES = 16e9

# The columns of a row. The state, the next state and its allowed actions follow these.
ACTION, REWARD, TERMINATED, ENDED, STATE = range(5)


class Batch(NamedTuple):
    """B transitions, as arrays or as tensors."""

    s: Array  # [B, inputs]
    a: Array  # [B]
    r: Array  # [B]  r₁ + γr₂ + ... over k ≤ n steps
    s_next: Array  # [B, inputs]  the state k steps on
    discount: Array  # [B]  γᵏ(1 − done)
    allowed_next: Array  # [B, actions]  1 where s_next allows the action
    weight: Array  # [B]  importance weights


class Replay:
    """A ring of the latest transitions, one row each."""

    def __init__(self, settings: Settings, inputs: int, actions: int, xp: Any = np) -> None:
        self.settings, self.xp = settings, xp
        self.capacity = settings.memory
        self.state_columns = slice(STATE, STATE + inputs)
        self._next_columns = slice(STATE + inputs, STATE + 2 * inputs)
        self._allowed_columns = slice(STATE + 2 * inputs, None)
        if self.capacity * (STATE + 2 * inputs + actions) * 4 > MOST_BYTES:
            raise SettingError("memory", f"of {self.capacity:,} would pass the limit of 16 GB here")
        self.rows = xp.zeros((self.capacity, STATE + 2 * inputs + actions), np.float32)
        self.arrays = [self.rows]  # all that changes
        if settings.prioritized:
            self.tree = SumTree(self.capacity, FAN_OUT, xp)
            self.top_priority = xp.zeros((1,), np.float64)
            self.arrays += [self.top_priority, *self.tree.levels]

    def add(
        self,
        stored: Array,
        s: Array,
        a: Array,
        r: Array,
        s_next: Array,
        terminated: Array,
        ended: Array,
        allowed_next: Array,
    ) -> None:
        """Store a transition over the oldest one. `ended` is terminated or truncated."""
        xp, slot = self.xp, stored % self.capacity
        scalars = xp.stack([xp.asarray(x, np.float32) for x in (a, r, terminated, ended)])
        self.rows[slot] = xp.concatenate([scalars, s, s_next, allowed_next], axis=0)
        if self.settings.prioritized:
            # The highest priority so far, so that every transition is likely to be seen once.
            self.tree.write(xp.stack([slot]), xp.stack([xp.maximum(self.top_priority[0], 1.0)]))

    def cut_episode(self, stored: int) -> None:
        """End the episode at the newest row, as a time limit would."""
        self.rows[(stored - 1) % self.capacity, ENDED] = 1

    def sample(self, stored: Array, uniforms: Array, beta: Array) -> tuple[Array, Batch]:
        """The slots drawn and their batch, given one number in [0, 1) for each."""
        xp = self.xp
        if self.settings.prioritized:
            slots = self.tree.draw(uniforms)
            # wᵢ = (N·P(i))^−β over the batch's largest w. N and the total cancel out.
            priorities = xp.astype(self.tree.priorities(slots), np.float32)
            weight = (xp.min(priorities) / priorities) ** beta
        else:
            size = xp.minimum(stored, self.capacity)
            slots = xp.astype(uniforms * xp.asarray(size, np.float64), np.int32)
            weight = np.ones(uniforms.shape[0], np.float32)
        return slots, self.batch(stored, slots, weight)

    def batch(self, stored: Array, slots: Array, weight: Array) -> Batch:
        """Follow each slot for n steps, or to its episode's end, or to the newest row.

        A row that does not start where the last one ended belongs to another episode.
        """
        xp, gamma = self.xp, self.settings.gamma
        newest = (stored - 1) % self.capacity
        first = last = self.rows.take(slots, axis=0)
        r, discount = first[:, REWARD], np.float32(gamma)
        for _ in range(self.settings.n_step - 1):
            following = self.rows.take((slots + 1) % self.capacity, axis=0)
            joins = xp.all(
                xp.equal(following[:, self.state_columns], last[:, self._next_columns]), 1
            )
            goes_on = joins & (last[:, ENDED] < 1) & xp.not_equal(slots, newest)
            slots = xp.where(goes_on, (slots + 1) % self.capacity, slots)
            last = self.rows.take(slots, axis=0)
            r = xp.where(goes_on, r + discount * last[:, REWARD], r)
            discount = xp.where(goes_on, discount * np.float32(gamma), discount)
        return Batch(
            s=first[:, self.state_columns],
            a=xp.astype(first[:, ACTION], np.int32),
            r=r,
            s_next=last[:, self._next_columns],
            discount=discount * (1 - last[:, TERMINATED]),  # a time limit still bootstraps
            allowed_next=last[:, self._allowed_columns],
            weight=weight,
        )

    def reprioritize(self, slots: Array, errors: Array) -> None:
        """pᵢ = (|δᵢ| + 0.01)^α. Uniform replay has no priorities to set."""
        if self.settings.prioritized:
            xp = self.xp
            priorities = (xp.abs(errors) + PRIORITY_FLOOR) ** self.settings.alpha
            priorities = xp.astype(priorities, np.float64)
            self.tree.write(slots, priorities)
            self.top_priority[0] = xp.maximum(self.top_priority[0], xp.max(priorities))

    def forget_priorities(self, stored: int) -> None:
        """Make all transitions as likely as new ones."""
        if self.settings.prioritized:
            self.tree.update(np.arange(min(stored, self.capacity)), 1.0)
            self.top_priority[0] = 0

    def contents(self, stored: int) -> list[np.ndarray]:
        """The arrays, without the rows that are still empty."""
        return [self.rows[:stored], *self.arrays[1:]]

    def fill(self, contents: list[np.ndarray]) -> None:
        for array, values in zip(self.arrays, contents, strict=True):
            array[: len(values)] = values
