"""Prioritized replay (Schaul et al. 2016): transitions with large errors are drawn more often.

Unlike the paper, the weights are divided by the batch's largest, and not by the memory's.
"""

from typing import Any

import numpy as np

from agents.checkpoint import State
from agents.plumbing.spaces import Encoder
from agents.replay import Batch, Replay, Transition
from agents.settings import Settings
from sumtree import Array, SumTree

PRIORITY_FLOOR = 0.01  # A transition with no error can still be drawn.
FAN_OUT = 16


class PrioritizedReplay(Replay):
    def __init__(self, settings: Settings, encoder: Encoder, act: Any = None) -> None:
        super().__init__(settings, encoder, act)
        self.tree = SumTree(self.capacity, FAN_OUT, self.xp)
        self.top_priority = self.xp.zeros((1,), np.float64)

    def add(self, transition: Transition) -> None:
        """It gets the highest priority so far, so that it is likely to be seen once."""
        xp, slot = self.xp, self.stored % self.capacity
        self.tree.write(xp.stack([slot]), xp.stack([xp.maximum(self.top_priority[0], 1.0)]))
        super().add(transition)

    def sample(self, uniforms: Array, beta: Array) -> tuple[Array, Batch]:
        xp, slots = self.xp, self.tree.draw(uniforms)
        # wᵢ = (N·P(i))^−β over the batch's largest w. N and the total cancel out.
        priorities = xp.astype(self.tree.priorities(slots), np.float32)
        weight = (xp.min(priorities) / priorities) ** beta
        return slots, self.batch(self.stored, slots, weight)

    def reprioritize(self, slots: Array, errors: Array) -> None:
        """pᵢ = (|δᵢ| + 0.01)^α."""
        xp = self.xp
        priorities = (xp.abs(errors) + PRIORITY_FLOOR) ** self.settings.alpha
        priorities = xp.astype(priorities, np.float64)
        self.tree.write(slots, priorities)
        self.top_priority[0] = xp.maximum(self.top_priority[0], xp.max(priorities))

    @property
    def priorities(self) -> list[Array]:
        """All that is known of them."""
        return [self.top_priority, *self.tree.levels]

    def set_priorities(self, priorities: list[np.ndarray]) -> None:
        for array, values in zip(self.priorities, priorities, strict=True):
            array[:] = values

    def get_state(self) -> State:
        return super().get_state() | {"priorities": self.priorities}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        if "priorities" in state:
            self.set_priorities(state["priorities"])
        elif self.stored:  # They were saved under other settings.
            self.tree.update(np.arange(min(self.stored, self.capacity)), 1.0)
