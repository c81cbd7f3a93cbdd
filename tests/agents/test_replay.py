"""The replay memory: what is drawn, its weights, and its n-step returns."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st

from agents import Settings
from agents.plumbing.spaces import Encoder
from agents.prioritized import PrioritizedReplay
from agents.replay import Replay, Transition

GOES_ON, CUT, TERMINATES = range(3)


def add(memory, step, r=0.0, end=GOES_ON):
    """Step t goes from the state t to the state t + 1, so that both can be recognised."""
    s, s_next = np.float32([step]), np.float32([step + 1])
    memory.add(Transition(s, step % 2, r, s_next, end == TERMINATES, end != GOES_ON, 1))


def memory_of(steps, **settings):
    settings = Settings(**{"memory": 100, "gamma": 0.9, **settings})
    kind = PrioritizedReplay if settings.prioritized else Replay
    memory = kind(settings, Encoder(Box(0, 99, (1,)), Discrete(2)))
    for step, (r, end) in enumerate(steps):
        add(memory, step, r, end)
    return memory


def evenly(count):
    """Random numbers that make uniform replay draw each of `count` slots once."""
    return (np.arange(count) + 0.5) / count


@pytest.mark.parametrize("prioritized", [False, True])
@pytest.mark.parametrize(("stored", "capacity", "kept"), [(2, 100, {0, 1}), (7, 3, {4, 5, 6})])
def test_fault_04_the_newest_item_is_drawn(prioritized, stored, capacity, kept):
    memory = memory_of([(0, GOES_ON)] * stored, memory=capacity, prioritized=prioritized)
    _, batch = memory.sample(np.random.default_rng(0).random(1000), 0.4)
    assert set(batch.s[:, 0]) == kept


@pytest.mark.parametrize(("beta", "weight"), [(1.0, 0.25), (0.5, 0.5), (0.0, 1)])
def test_fault_05_importance_weights_in_a_part_filled_memory(beta, weight):
    memory = memory_of([(0, GOES_ON)] * 2, prioritized=True, alpha=1)
    memory.reprioritize(np.array([0, 1]), np.float32([0.99, -3.99]))  # priorities 1 and 4
    slots, batch = memory.sample(np.full(5, 0.5), beta)
    assert slots.tolist() == [0, 1, 1, 1, 1]
    assert batch.weight == pytest.approx([1] + [weight] * 4)


def test_a_new_item_gets_the_highest_priority_so_far():
    memory = memory_of([(0, GOES_ON)] * 2, prioritized=True, alpha=0.5)
    memory.reprioritize(np.array([0, 1]), np.float32([8.99, 0]))
    memory.reprioritize(np.array([0]), np.float32([0.24]))
    add(memory, 2)
    assert memory.tree.priorities(np.arange(4)) == pytest.approx([0.5, 0.1, 3, 0])


@pytest.mark.parametrize(("end", "discounts"), [(CUT, [0.81, 0.9]), (TERMINATES, [0, 0])])
def test_fault_12_n_step_returns_stop_at_an_episodes_end(end, discounts):
    memory = memory_of([(1, GOES_ON), (1, end), (100, GOES_ON), (100, GOES_ON)], n_step=3)
    _, batch = memory.sample(evenly(4), 1.0)
    assert batch.r[:2] == pytest.approx([1.9, 1])
    assert batch.discount[:2] == pytest.approx(discounts)
    assert batch.s_next[:2, 0].tolist() == [2, 2]


def test_fault_12_an_episode_that_the_user_cuts_ends_there_too():
    memory = memory_of([(1, GOES_ON)], n_step=3)
    memory.cut_episode()
    add(memory, 1, r=100)
    _, batch = memory.sample(evenly(2), 1.0)
    assert (batch.r[0], batch.discount[0]) == pytest.approx((1, 0.9))


@given(
    st.lists(
        st.tuples(st.integers(-9, 9), st.sampled_from([GOES_ON] * 4 + [CUT, TERMINATES])),
        min_size=1,
        max_size=30,
    ),
    st.integers(1, 12),
    st.integers(1, 5),
)
def test_n_step_returns_match_a_plain_list_as_the_ring_wraps(steps, capacity, n):
    memory, kept = memory_of(steps, memory=capacity, n_step=n), min(capacity, len(steps))
    _, batch = memory.sample(evenly(kept), 1.0)
    assert sorted(batch.s[:, 0]) == list(range(len(steps) - kept, len(steps)))
    for i, first in enumerate(batch.s[:, 0].astype(int)):
        total, discount = 0.0, 1.0
        for step in range(first, min(first + n, len(steps))):
            r, end = steps[step]
            total, discount = total + discount * r, discount * 0.9 * (end != TERMINATES)
            if end != GOES_ON:
                break
        got = (batch.a[i], batch.r[i], batch.discount[i], batch.s_next[i, 0])
        assert got == pytest.approx((first % 2, total, discount, step + 1), abs=1e-5)
