"""n-step returns: adding up several real rewards before trusting the net."""

from typing import Any

import numpy as np

from sumtree import Array


def follow(memory: Any, slots: Array, stored: Array) -> tuple[Array, Array, Any]:
    """r₁ + γr₂ + ... over k ≤ n steps from each slot, γᵏ, and the last of those transitions.

    The sum stops at the memory's newest step, and where the next slot is from another episode.
    Watkins's cut also stops it before an action that is not greedy, so that it holds no reward
    which the learned policy would not have earned.
    """
    read, settings, xp = memory.read, memory.settings, memory.xp
    gamma, step = np.float32(settings.gamma), read(slots)
    r, discount, goes_on, last_slots = step.r, gamma, True, slots
    following, later_steps = slots, (stored - 1 - slots) % settings.memory
    for k in range(1, settings.n_step):
        following = (following + step.next_at) % settings.memory
        later_steps = later_steps - step.next_at
        before, step = step, read(following)
        joins = ~before.ended & xp.all(xp.equal(step.s, before.s_next), axis=1)
        if settings.watkins_cut:
            joins = joins & xp.equal(step.a, memory.act(step.s, before.allowed_next))
        goes_on = goes_on & joins & (later_steps >= 0)
        r = xp.where(goes_on, r + gamma**k * step.r, r)
        discount = xp.where(goes_on, gamma ** (k + 1), discount)
        last_slots = xp.where(goes_on, following, last_slots)
    return r, discount, read(last_slots)
