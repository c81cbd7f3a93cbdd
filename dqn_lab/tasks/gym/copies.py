"""Playing in the environment that is being trained on, without disturbing it.

A copy has the same map and the same wrappers' state, which a newly made environment may not.
But copies may share a simulator, so a short trial finds out how they can be used.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import deepcopy
from enum import Enum, auto
from itertools import count, islice
from typing import Any

import numpy as np

from agents.plumbing.replayable import Env, layers, set_wrapper_states, wrapper_states
from agents.plumbing.spaces import Encoder
from dqn_lab.tasks.gym.seeding import global_generators_kept
from dqn_lab.tasks.gym.snapshot import data_of, digests

FEWEST_STEPS, MOST_STEPS = 200, 2500  # in the trial, which goes on until an episode ends
MOST_COPIES = 25  # side by side, they share each pass through the network


class Copies(Enum):
    SIDE_BY_SIDE = auto()
    ONE_AT_A_TIME = auto()  # they share the global generators, or remember earlier episodes
    NONE = auto()  # the environment itself is used, between two training episodes


def try_copies(env: Env, encoder: Encoder) -> Copies:
    """Does a copy play what `env` plays, while another copy is being stepped too?"""

    def plays_alike(guard: Callable[[], AbstractContextManager[None]]) -> bool:
        meddling = _random_play(other, encoder, seed=1)
        for step, expected in zip(_random_play(twin, encoder, seed=0), alone, strict=False):
            if step != expected:
                return False
            with guard():
                next(meddling)
        return True

    if any(hasattr(layer, "__del__") for layer in layers(env)):
        return Copies.NONE  # a dropped copy might shut the simulator down
    with suppress(Exception):  # training will report a fault of the environment's own
        freeze(env).reset(seed=0)
        twin, other = deepcopy(env), deepcopy(env)
        outside, alone, has_ended = _data_outside(env), [], False
        for step in islice(_random_play(env, encoder, seed=0), MOST_STEPS):
            alone.append(step)
            if (has_ended := has_ended or step[-1]) and len(alone) >= FEWEST_STEPS:
                break
        if not has_ended and _data_outside(env) != outside:
            return Copies.NONE  # What is shared might show only at an episode's end.
        if plays_alike(global_generators_kept):
            return Copies.SIDE_BY_SIDE if plays_alike(nullcontext) else Copies.ONE_AT_A_TIME
    return Copies.NONE


def _data_outside(env: Env) -> list[dict[str, int]]:
    """The attributes of its class, and the globals of its module."""
    kind = type(env.unwrapped)
    return [
        digests(data_of(holder)) for holder in (*kind.__mro__[:-1], sys.modules[kind.__module__])
    ]


def _random_play(env: Env, encoder: Encoder, seed: int) -> Iterator[Any]:
    """All that each reset and each step gives, and last whether the episode has ended."""
    rng = np.random.default_rng(seed)
    for episode in count(seed * MOST_STEPS):
        (s, info), ended = env.reset(seed=episode), False
        yield encoder.encode(s).tobytes(), False
        while not ended:
            allowed = np.flatnonzero(encoder.allowed(info.get("action_mask"), encoder.encode(s)))
            s, r, *ends, info = env.step(encoder.action_at(rng.choice(allowed)))
            ended = any(ends)
            yield encoder.encode(s).tobytes(), r, ends, ended


@contextmanager
def spare_envs(env: Env, copies: Copies, wanted: int) -> Iterator[list[Env]]:
    """Up to `wanted` environments that behave as `env` does now."""
    with global_generators_kept():
        if copies is not Copies.NONE:
            most = MOST_COPIES if copies is Copies.SIDE_BY_SIDE else 1
            yield [freeze(deepcopy(env)) for _ in range(min(wanted, most))]
            return
        core, numbers = env.unwrapped, wrapper_states(env)
        rng, spare = deepcopy(core.np_random), env
        with suppress(Exception):  # new wrappers around the same core, if they can be copied
            spare = deepcopy(env, {id(core): core})
        try:
            yield [freeze(spare)]
        finally:
            core.np_random = rng
            set_wrapper_states(env, numbers)


def freeze(env: Env) -> Env:
    """Gymnasium's normalising wrappers keep the statistics that the agent has learned with."""
    for layer in layers(env):
        if hasattr(type(layer), "update_running_mean"):
            layer.update_running_mean = False  # type: ignore[attr-defined]
    return env
