"""Rejax's Double DQN, compiled as one loop. Several seeds are batched with `vmap`."""

from typing import Any

import jax
from rejax import DQN

from benchmarks.entrants import protocol
from benchmarks.entrants.protocol import Advance, Work


def prepare(work: Work) -> Advance:
    algorithm = DQN.create(
        env=work.env,
        agent_kwargs={"activation": "relu"},  # its layers are always 64×64
        ddqn=True,
        learning_rate=protocol.LEARNING_RATE,
        gamma=protocol.GAMMA,
        buffer_size=work.memory,
        fill_buffer=work.learn_start,
        batch_size=work.batch_size,
        target_update_freq=protocol.TARGET_EVERY,
        polyak=0.0,
        eps_start=protocol.EPSILON,
        eps_end=protocol.EPSILON,
    )

    def train(state: Any, steps: int) -> Any:
        """The loop of rejax's own `train`, without the evaluations."""
        return jax.lax.fori_loop(0, steps, lambda _, state: algorithm.train_iteration(state), state)

    if work.seeds == 1:
        state = algorithm.init_state(jax.random.PRNGKey(0))
    else:
        state = jax.vmap(algorithm.init_state)(jax.random.split(jax.random.PRNGKey(0), work.seeds))
    compiled = jax.jit(train if work.seeds == 1 else jax.vmap(train, in_axes=(0, None)))

    def advance(steps: int) -> tuple[int, int]:
        nonlocal state
        state = jax.block_until_ready(compiled(state, steps // work.seeds))
        return int(state.global_step.sum()), int(state.q_ts.step.sum())

    advance((work.learn_start + 1) * work.seeds)
    return advance


if __name__ == "__main__":
    protocol.serve(prepare)
