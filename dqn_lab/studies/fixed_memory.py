"""The agent's own replay memory, filled once, for studies of how it samples."""

from collections.abc import Sequence

from gymnasium.spaces import Discrete

from agents import replay
from agents.plumbing.spaces import Encoder
from agents.prioritized import PrioritizedReplay
from agents.replay import Replay
from agents.settings import Settings

Transition = tuple[int, int, float, int, bool]  # s, a, r, s_next, terminated


def filled_memory(transitions: Sequence[Transition], alpha: float) -> Replay:
    """Slot i holds transition i. With α = 0 the memory is uniform, and has no sum tree."""
    settings = Settings(memory=len(transitions), prioritized=alpha > 0, alpha=alpha)
    encoder = Encoder(Discrete(len(transitions)), Discrete(2))
    memory = (PrioritizedReplay if alpha else Replay)(settings, encoder)
    for s, a, r, s_next, terminated in transitions:
        memory.add(replay.Transition(s, a, r, s_next, terminated, terminated, 1))
    return memory
