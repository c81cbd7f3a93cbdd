"""The replay memory: a ring of the latest transitions, from which batches are drawn."""

from typing import Any, NamedTuple

import numpy as np

from agents import n_step
from agents.plumbing.spaces import Encoder
from agents.plumbing.storage import Stored
from agents.settings import Settings
from sumtree import Array


class Transition(NamedTuple):
    """One step or, with one more axis in front, many."""

    s: Array  # [inputs]
    a: Array
    r: Array
    s_next: Array  # [inputs]
    terminated: Array
    ended: Array  # terminated, or cut by a time limit
    allowed_next: Array  # [actions]  1 where s_next allows the action
    next_at: Array = 1  # Its episode goes on this many slots later: 1, with one environment.


class Batch(NamedTuple):
    """B transitions to learn from. With n-step returns, each spans k ≤ n steps."""

    s: Array  # [B, inputs]
    a: Array  # [B]
    r: Array  # [B]  r₁ + γr₂ + ... over the k steps
    s_next: Array  # [B, inputs]  the state k steps on
    discount: Array  # [B]  γᵏ(1 − done)
    allowed_next: Array  # [B, actions]
    weight: Array  # [B]  of each in the loss


class Replay(Stored):
    """Draws every transition equally often."""

    xp: Any = np  # Read `xp` as `np`. Only the compiled loop puts tensors in its place.

    def __init__(self, settings: Settings, encoder: Encoder, act: Any = None) -> None:
        self.settings, self.capacity, self.act = settings, settings.memory, act
        self.arrays = Transition(**self.make_arrays(encoder, self.capacity))  # one for each field
        self.stored = 0  # counts the overwritten ones too, so the next slot is stored % capacity

    def add(self, transition: Transition) -> None:
        """Store a transition over the oldest one."""
        self.write(self.stored % self.capacity, transition)
        self.stored += 1

    def extend(self, transitions: Transition) -> None:
        self.stored += len(transitions.a)
        slots = np.arange(self.stored - len(transitions.a), self.stored) % self.capacity
        self.write(slots, transitions)

    def write(self, slots: Array, transitions: Transition) -> None:
        for array, values in zip(self.arrays, transitions, strict=True):
            array[slots] = values

    def read(self, slots: Array) -> Transition:
        return Transition(*(array[slots] for array in self.arrays))

    def sample(self, uniforms: Array, beta: Array) -> tuple[Array, Batch]:
        """The slots drawn and their batch, given a random u in [0, 1) for each. β is unused."""
        xp = self.xp
        size = xp.asarray(xp.minimum(self.stored, self.capacity), np.float64)
        slots = xp.astype(uniforms * size, np.int32)  # ⌊u·size⌋
        return slots, self.batch(self.stored, slots, np.ones(uniforms.shape[0], np.float32))

    def batch(self, stored: Array, slots: Array, weight: Array) -> Batch:
        """The batch that begins at `slots`, when `stored` transitions have been added."""
        xp, gamma = self.xp, np.float32(self.settings.gamma)
        first = last = self.read(slots)
        r, discount = first.r, gamma
        if self.settings.n_step > 1:
            r, discount, last = n_step.follow(self, slots, stored)
        discount = xp.where(last.terminated, np.float32(0), discount)  # A time limit bootstraps.
        return Batch(first.s, first.a, r, last.s_next, discount, last.allowed_next, weight)

    def reprioritize(self, slots: Array, errors: Array) -> None:
        """Only prioritized replay has a use for the errors."""

    def cut_episode(self) -> None:
        self.arrays.ended[(self.stored - 1) % self.capacity] = True
