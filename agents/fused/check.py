"""Holding a simulator, run on tensors, to the environment that it stands for."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np

from agents.fused import tensor_ops
from agents.fused.randoms import Randoms
from agents.interfaces import Simulator
from agents.plumbing.errors import BadSimulator
from agents.plumbing.replayable import Env
from agents.plumbing.session import make_session
from agents.plumbing.spaces import Encoder
from agents.tf1 import tf

TOLERANCE = 1e-5  # absolute up to 1, and relative above
SUDDEN = 20  # Rounding errors grow by less than this factor in a step.
RESETS_PER_SEED = 3


def check_simulator(env: Env, simulator: Simulator, steps: int = 2000) -> None:
    """Both take random actions from the same seeds. `BadSimulator` names the first difference."""
    encoder = Encoder(env.observation_space, env.action_space)
    try:
        on_tensors = _OnTensors(simulator)
    except Exception as error:  # The user's code may raise anything.
        cause = str(error).strip().splitlines()[0]
        raise BadSimulator(f"it does not run on tensors: {cause}") from error
    with on_tensors.session:
        played = (step for seed in count() for step in _play(env, encoder, on_tensors, seed))
        for _ in islice(played, steps):
            pass


class _OnTensors:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        row = simulator.draw_randoms(np.random.default_rng(0), 1)[0]
        state = np.asarray(simulator.start(row, np))
        with tf.Graph().as_default():
            self.session, action = make_session(), tf.placeholder(tf.int32, [])
            randoms, before = (tf.placeholder(x.dtype, x.shape) for x in (row, state))
            first = simulator.start(randoms, tensor_ops)
            after, r, terminated = simulator.step(before, action, randoms, tensor_ops)
            tf.ensure_shape(tf.where_v2(terminated, first, after), state.shape)
            begun = [first, simulator.observe(first, tensor_ops)]
            stepped = [after, simulator.observe(after, tensor_ops), r, terminated]
            self.start = self.session.make_callable(list(map(tf.identity, begun)), [randoms])
            inputs = [before, action, randoms]
            self.step = self.session.make_callable(list(map(tf.identity, stepped)), inputs)


def _play(env: Env, encoder: Encoder, twin: _OnTensors, seed: int) -> Iterator[None]:
    """A few episodes, or fewer if chaos has magnified the rounding."""
    simulator, rng = twin.simulator, np.random.default_rng(seed)
    randoms = Randoms(simulator.draw_randoms, seed)
    for episode in range(RESETS_PER_SEED):
        s, info = env.reset(seed=None if episode else seed)
        state, seen = twin.start(randoms.take(1)[0])
        if info.get("action_mask") is not None or encoder.has_mask:
            raise BadSimulator("the environment masks actions, which a simulator cannot")
        gap = _compare(f"after a reset (seed {seed})", "observation", encoder.encode(s), seen)
        for length in count(1):
            a = int(rng.integers(encoder.actions))
            row = (randoms.take if simulator.steps_are_random else randoms.peek)(1)[0]
            s, r, terminated, truncated, _ = env.step(encoder.action_at(a))
            state, seen, paid, has_terminated = twin.step(state, a, row)
            yield
            when, most = f"at step {length} (seed {seed}, action {a})", max(TOLERANCE, SUDDEN * gap)
            if (gap := _compare(when, "observation", encoder.encode(s), seen, most)) > TOLERANCE:
                return
            _compare(when, "reward", r, paid, most)
            _compare(when, "terminated", terminated, has_terminated)
            if terminated:
                break
            _compare(when, "truncated", truncated, length >= simulator.time_limit)
            if truncated:
                break


def _compare(when: str, what: str, theirs: Any, ours: Any, most: float = TOLERANCE) -> float:
    if np.shape(theirs) == np.shape(ours):
        gaps = np.abs(np.subtract(ours, theirs, dtype=float)) / np.maximum(np.abs(theirs), 1)
        if gaps.max() <= most:
            return float(gaps.max())
    raise BadSimulator(f"{when}, its {what} is {ours}, and the environment's is {theirs}")
