"""The tabular agent's fused driver: act, step and update inside one loop, compiled by Numba."""

import functools
from typing import Any

import numpy as np
from numba import config, typeof, types
from numba.extending import intrinsic

from agents import tabular_rules
from agents.checkpoint import State
from agents.fused.randoms import Randoms
from agents.interfaces import TableSimulator
from agents.plumbing.compiling import compiled
from agents.plumbing.errors import CheckpointError
from agents.tabular import TabularAgent
from agents.tabular_rules import Rules, choose_action, epsilon_at, update

CHUNK_STEPS = 50_000

Place = tuple[Any, int, float, int]  # the state, its row s, and the episode's return and length


def _without_owner(_: Any, array: Any) -> Any:
    """The same array without its owner, so that taking a row of it counts no reference."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), generate


_borrowed: Any = np.asarray if config.DISABLE_JIT else intrinsic(_without_owner)  # type: ignore[attr-defined]


def _run_steps(
    start: Any,
    step: Any,
    simulated: tuple[Any, np.ndarray, int, np.ndarray, int],
    learning: tuple[np.ndarray, np.ndarray, Rules, int, int, float],
    uniforms: np.ndarray,
    trail: np.ndarray,
    place: Place,
) -> tuple[Place, float, np.ndarray, int]:
    """One step for each row of `uniforms`. `trail` gets the row s′ of each."""
    model, allowed, time_limit, randoms, randoms_per_step = simulated
    tables, visits, rules, steps, episodes, total_loss = learning
    tables, visits, allowed = _borrowed(tables), _borrowed(visits), _borrowed(allowed)
    state, s, earned, length = place
    ended, count, used = np.empty((len(uniforms), 3)), 0, 0
    for i in range(len(uniforms)):
        epsilon = epsilon_at(rules, steps, episodes + count, visits, s)
        a = choose_action(tables, s, allowed[s], epsilon, uniforms[i, 0], uniforms[i, 1])
        row = randoms[used, 0], randoms[used, 1], randoms[used, 2]
        state, s_next, r, terminated = step(model, state, a, row)
        transition, coin, uniform = (s, a, r, s_next, terminated), uniforms[i, 2], uniforms[i, 3]
        error = update(tables, visits, rules, steps, transition, allowed[s_next], coin, uniform)[3]

        s, trail[i], used, steps = s_next, s_next, used + randoms_per_step, steps + 1
        earned, length, total_loss = earned + r, length + 1, total_loss + error * error
        if terminated or length == time_limit:
            ended[count] = (float(steps), earned, float(length))
            state, s = start(model, (randoms[used, 0], randoms[used, 1], randoms[used, 2]))
            used, count, earned, length = used + 1, count + 1, 0.0, 0
    return (state, s, earned, length), total_loss, ended[:count].copy(), used


class TabularDriver:
    name, in_mid_episode = "fused", False

    def __init__(self, agent: TabularAgent, simulator: TableSimulator, seed: int | None = None):
        self.agent, self.simulator = agent, simulator
        self._uniforms, self._trail = np.empty((CHUNK_STEPS, 4)), np.empty(CHUNK_STEPS, np.int64)
        self.restart(seed)
        self._loop = _compile(tuple(map(typeof, self._arguments(0))))

    def restart(self, seed: int | None) -> None:
        self.randoms = Randoms(self.simulator.draw_randoms, seed)
        state, s = self.simulator.start(self.simulator.model, tuple(self.randoms.take(1)[0]))
        self.place = (state, s, 0.0, 0)

    def run(self, steps: int) -> np.ndarray:
        """Act and learn. Returns the episodes that ended, as rows of step, return and length."""
        start, step, episodes = self.simulator.start, self.simulator.step, [np.empty((0, 3))]
        self.agent.learn()  # on any steps that the user has stored
        for done in range(0, steps, CHUNK_STEPS):
            count = min(CHUNK_STEPS, steps - done)
            self.place, total_loss, ended, used = self._loop(start, step, *self._arguments(count))
            self.agent.count(count, len(ended), total_loss)
            self.randoms.take(used)
            episodes.append(ended)
            if self.simulator.watch:
                self.simulator.watch(self._trail[:count])
        return np.concatenate(episodes)

    def _arguments(self, steps: int) -> tuple[Any, ...]:
        agent, simulator, per_step = (
            self.agent,
            self.simulator,
            int(self.simulator.steps_are_random),
        )
        randoms = self.randoms.peek(steps * per_step + steps // simulator.shortest_episode + 2)
        return (
            (simulator.model, simulator.allowed, simulator.time_limit, randoms, per_step),
            (
                agent.tables,
                agent.visits,
                agent.rules,
                agent.steps,
                agent.episodes,
                agent.total_loss,
            ),
            agent.rng.random(out=self._uniforms[:steps]),
            self._trail,
            self.place,
        )

    def get_state(self) -> State:
        state, s, earned, length = self.place
        log = {"earned": earned, "length": length}
        return {"log": log, "rng": self.randoms.rng.bit_generator.state, "state": state, "s": s}

    def set_state(self, saved: State) -> bool:
        is_row = not isinstance(self.place[0], tuple)
        state = int(saved["state"]) if is_row else tuple(map(float, saved["state"]))
        s, rows = int(saved["s"]), range(len(self.simulator.allowed))
        if s not in rows or (is_row and state not in rows):  # Compiled code checks no index.
            raise CheckpointError("the saved episode is corrupt")
        self.place = (state, s, float(saved["log"]["earned"]), int(saved["log"]["length"]))
        self.randoms.rng.bit_generator.state = saved["rng"]
        return True


@functools.cache
def _compile(arguments: tuple[Any, ...]) -> Any:
    """The simulator's functions go in as pointers, since Numba can then keep the loop."""
    model, state = arguments[0][0], arguments[-1][0]
    row, index = types.UniTuple(types.float64, 3), types.int64
    start = types.Tuple((state, index))(model, row)
    step = types.Tuple((state, index, types.float64, types.boolean))(model, state, index, row)
    signature = (types.FunctionType(start), types.FunctionType(step), *arguments)
    return compiled(_run_steps, signature, calls=tabular_rules)
