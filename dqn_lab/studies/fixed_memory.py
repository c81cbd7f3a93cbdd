"""The agent's own replay memory, filled once, for studies of how it samples."""

from collections.abc import Sequence

import numpy as np

from agents.replay import Replay
from agents.settings import Settings

Transition = tuple[int, int, float, int, bool]  # s, a, r, s_next, terminated


def filled_memory(transitions: Sequence[Transition], alpha: float) -> Replay:
    """Slot i holds transition i. With α = 0 the memory is uniform, and has no sum tree."""
    settings = Settings(memory=len(transitions), prioritized=alpha > 0, alpha=alpha)
    memory, allowed = Replay(settings, inputs=1, actions=2), np.ones(2)
    for slot, (s, a, r, s_next, terminated) in enumerate(transitions):
        memory.add(slot, [s], a, r, [s_next], terminated, terminated, allowed)
    return memory
