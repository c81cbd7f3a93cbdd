"""The tabular agent's fused driver: act, step and update inside one loop, compiled by Numba."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba import typeof, types

from agents.checkpoint import State
from agents.compiling import compiled
from agents.errors import CheckpointError
from agents.luck import DrawLuck, Luck
from agents.tabular import TabularAgent
from agents.tabular_rules import run_steps

CHUNK_STEPS = 50_000


class World(NamedTuple):
    """An environment as Numba functions. `s` is the table's row for `state`."""

    start: Any  # (model, luck) → state, s
    step: Any  # (model, state, action, luck) → state, s, reward, terminated
    model: Any  # what those two need
    allowed: np.ndarray  # [states, actions]
    time_limit: int
    draw_luck: DrawLuck  # three numbers in a row
    steps_need_luck: bool
    shortest_episode: int = 1


class TabularDriver:
    name = "fused"

    def __init__(self, agent: TabularAgent, world: World, seed: int | None = None) -> None:
        self.agent, self.world = agent, world
        self.restart(seed)
        # The world's functions go in as pointers, since Numba can then cache the loop.
        arguments = tuple(map(typeof, self._arguments(0)))
        self._loop = _compile(arguments)

    def restart(self, seed: int | None) -> None:
        self.luck = Luck(self.world.draw_luck, seed)
        state, s = self.world.start(self.world.model, tuple(self.luck.take(1)[0]))
        self.place = (state, s, 0.0, 0)  # and the episode's return and length so far

    def run(self, steps: int) -> np.ndarray:
        """Act and learn. Returns the episodes that ended, as rows of step, return and length."""
        agent, world, episodes = self.agent, self.world, [np.empty((0, 3))]
        agent.learn()  # on any steps that the user has stored
        for done in range(0, steps, CHUNK_STEPS):
            arguments = self._arguments(min(CHUNK_STEPS, steps - done))
            self.place, counters, ended, luck_used = self._loop(world.start, world.step, *arguments)
            episodes.append(ended.copy())
            agent.steps, agent.episodes, agent.total_loss = counters
            self.luck.take(luck_used)
        return np.concatenate(episodes)

    def _arguments(self, steps: int) -> tuple[Any, ...]:
        agent, world = self.agent, self.world
        rows = steps * world.steps_need_luck + steps // world.shortest_episode + 2
        return (
            world.model,
            world.allowed,
            world.time_limit,
            self.luck.peek(rows),
            int(world.steps_need_luck),
            agent.tables,
            agent.visits,
            agent.rules,
            agent.rng.random((steps, 4)),
            self.place,
            (agent.steps, agent.episodes, agent.total_loss),
        )

    def get_state(self) -> State:
        state, s, earned, length = self.place
        log = {"earned": earned, "length": length}
        return {"log": log, "rng": self.luck.rng.bit_generator.state, "state": state, "s": s}

    def set_state(self, saved: State) -> bool:
        """Returns True: a world always comes back as it was."""
        is_row = not isinstance(self.place[0], tuple)
        state = int(saved["state"]) if is_row else tuple(map(float, saved["state"]))
        s, rows = int(saved["s"]), range(len(self.world.allowed))
        if s not in rows or (is_row and state not in rows):  # compiled code checks no index
            raise CheckpointError("the saved episode is corrupt")
        self.place = (state, s, float(saved["log"]["earned"]), int(saved["log"]["length"]))
        self.luck.rng.bit_generator.state = saved["rng"]
        return True


@functools.cache
def _compile(arguments: tuple[Any, ...]) -> Any:
    model, state = arguments[0], arguments[-2][0]
    luck, index = types.UniTuple(types.float64, 3), types.int64
    start = types.Tuple((state, index))(model, luck)
    step = types.Tuple((state, index, types.float64, types.boolean))(model, state, index, luck)
    signature = (types.FunctionType(start), types.FunctionType(step), *arguments)
    return compiled(run_steps, signature)
