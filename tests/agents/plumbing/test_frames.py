"""A memory that stores each frame once gives what a naive one gives."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st

from agents.plumbing.spaces import Encoder
from agents.plumbing.storage import bytes_per_transition
from agents.replay import Replay, Transition
from agents.settings import Settings


def memory_for(stack, conv, **settings):
    encoder = Encoder(Box(0, 255, (stack, 5, 6), np.uint8), Discrete(2), conv=conv)
    return Replay(Settings(**settings), encoder)


def play(stack, copies, shades, rng):
    """The steps of several environments in turn. An episode's first frame fills its stack."""

    def frame():
        return np.full(30, rng.integers(shades), np.uint8) + (rng.random(30) < 0.01 * (shades - 2))

    stacks = [[frame()] * stack for _ in range(copies)]
    while True:
        for copy, s in enumerate(stacks):
            s_next, ended = [*s[1:], frame()], rng.random() < 0.2
            stacks[copy] = [frame()] * stack if ended else s_next
            terminated, rows = ended and rng.random() < 0.5, map(np.concatenate, (s, s_next))
            yield Transition(next(rows), 1, rng.random(), next(rows), terminated, ended, 1, copies)


@given(
    stack=st.integers(1, 4),
    copies=st.integers(1, 3),
    n_step=st.integers(1, 4),
    capacity=st.integers(1, 30),
    steps=st.integers(1, 150),
    shades=st.sampled_from([2, 20]),  # With 2, most frames are repeats.
    seed=st.integers(0, 99),
)
def test_sampled_stacks_equal_a_naive_memorys(stack, copies, n_step, capacity, steps, shades, seed):
    settings = {"memory": capacity, "n_step": n_step, "batch_size": 1, "learn_start": 1}
    ours, naive = (memory_for(stack, conv, **settings) for conv in ("auto", "none"))
    assert ours.pools and not naive.pools
    rng = np.random.default_rng(seed)
    for step, transition in zip(range(steps), play(stack, copies, shades, rng), strict=False):
        if step == steps // 2:
            saved, ours = ours.get_state(), memory_for(stack, "auto", **settings)
            ours.set_state(saved)
        for memory in (ours, naive):
            memory.add(transition)
        uniforms = rng.random(8)
        assert all(
            map(
                np.array_equal,
                *(memory.sample(uniforms, 0)[1] for memory in (ours, naive)),
                strict=True,
            )
        )


def test_a_stack_of_four_costs_little_more_than_a_frame_a_step():
    memory, steps = memory_for(4, "auto", memory=500), play(4, 2, 20, np.random.default_rng(0))
    for _ in range(3000):
        memory.add(next(steps))
    (pool,) = memory.pools
    assert pool.frames.dtype == np.uint8
    assert len(pool.frames) < 1.5 * 500  # Episodes of 5 steps have 6 frames.


def test_100000_atari_transitions_take_under_800_megabytes():
    encoder = Encoder(Box(0, 255, (4, 84, 84), np.uint8), Discrete(6), conv="auto")
    memory = Replay(Settings(memory=100_000), encoder)
    size = sum(array.nbytes for array in [*memory.plain_arrays, memory.pools[0].frames])
    assert 84 * 84 * 100_000 < size < 0.8e9
    assert abs(size / (100_000 * bytes_per_transition(encoder)) - 1) < 0.001
