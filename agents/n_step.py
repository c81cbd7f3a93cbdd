"""n-step returns: adding up several real rewards before trusting the net."""

from collections.abc import Callable
from typing import Any

import numpy as np

from agents.settings import Settings
from sumtree import Array


def follow(
    read: Callable[[Array], Any], slots: Array, stored: Array, settings: Settings, xp: Any
) -> tuple[Array, Array, Any]:
    """r₁ + γr₂ + ... over k ≤ n steps from each slot, γᵏ, and the last of those transitions.

    The sum stops at the memory's newest step, and where the next slot is from another episode.
    """
    gamma, step = np.float32(settings.gamma), read(slots)
    r, discount, goes_on, last_slots = step.r, gamma, True, slots
    for k in range(1, settings.n_step):
        following = (slots + k) % settings.memory
        before, step = step, read(following)
        joins = ~before.ended & xp.all(xp.equal(step.s, before.s_next), axis=1)
        goes_on = goes_on & joins & xp.not_equal(following, stored % settings.memory)
        r = xp.where(goes_on, r + gamma**k * step.r, r)
        discount = xp.where(goes_on, gamma ** (k + 1), discount)
        last_slots = xp.where(goes_on, following, last_slots)
    return r, discount, read(last_slots)
