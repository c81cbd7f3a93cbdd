"""Q-learning and Double Q-learning (van Hasselt 2010), and a compiled loop over them.

This is plain Python under Numba: set NUMBA_DISABLE_JIT=1 to step through it. `tables` is
[1 or 2, states, actions]. Random numbers come in as arguments, each uniform on [0, 1).

The loop shares this file because Numba renews its cache only when a function's own file
changes.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from agents.compiling import compiled

LINEAR, EPISODES, VISITS = range(3)  # the rules for ε
inlined = partial(compiled, forceinline=True)


class Rules(NamedTuple):
    """The settings, in a form that Numba takes."""

    gamma: float
    lr: float
    lr_decay: float
    lr_power: float
    horizon: float
    epsilon: float
    epsilon_start: float
    epsilon_rule: int


@inlined
def best_action(
    tables: np.ndarray, first: int, last: int, s: int, allowed: np.ndarray, row: int, tie: float
) -> int:
    """argmaxₐ of the sum of two tables at s, among `allowed[row]`. `tie` picks among equals."""
    actions = range(tables.shape[2])

    def value(a: int) -> float:
        return tables[first, s, a] + tables[last, s, a] if allowed[row, a] else -np.inf

    best, equals = -np.inf, 0
    for a in actions:
        best = max(best, value(a))
    for a in actions:
        equals += value(a) == best
    # Count the actions before the wanted one of the equals. Counting is faster than branching.
    wanted, action, seen = int(tie * equals), 0, 0
    for a in actions:
        seen += value(a) == best
        action += seen <= wanted
    return action


@inlined
def random_action(allowed: np.ndarray, row: int, uniform: float) -> int:
    count, action, seen = 0, 0, 0
    for a in range(allowed.shape[1]):
        count += allowed[row, a] > 0
    wanted = int(uniform * count)
    for a in range(allowed.shape[1]):
        seen += allowed[row, a] > 0
        action += seen <= wanted
    return action


@inlined
def choose_action(
    tables: np.ndarray,
    s: int,
    allowed: np.ndarray,
    row: int,
    epsilon: float,
    coin: float,
    uniform: float,
) -> int:
    """ε-greedy on the tables' mean."""
    if coin < epsilon:
        return random_action(allowed, row, uniform)
    return best_action(tables, 0, len(tables) - 1, s, allowed, row, uniform)


@inlined
def update(
    tables: np.ndarray,
    visits: np.ndarray,
    rules: Rules,
    steps: int,
    transition: tuple[int, int, float, int, bool],
    allowed: np.ndarray,
    row: int,
    coin: float,
    tie: float,
) -> tuple[int, int, float, float, float]:
    """A(s, a) += α·(r + γ(1 − done)·B(s′, argmaxₐ A(s′, a)) − A(s, a)).

    The coin says which table is A, and B is the other. With one table, A is B: Q-learning.
    """
    s, a, r, s_next, terminated = transition
    learner = int(coin * len(tables))
    judge = len(tables) - 1 - learner

    a_next = best_action(tables, learner, learner, s_next, allowed, row, tie)
    target = r if terminated else r + rules.gamma * tables[judge, s_next, a_next]
    td_error = target - tables[learner, s, a]

    visits[learner, s, a] += 1
    step_size = step_size_at(rules, steps, visits[learner, s, a])
    tables[learner, s, a] += step_size * td_error
    return learner, a_next, target, td_error, step_size


@inlined
def epsilon_at(rules: Rules, steps: int, episodes: int, visits: np.ndarray, s: int) -> float:
    if rules.epsilon_rule == EPISODES:
        return min(1.0, rules.epsilon + 1 / (episodes + 1))
    if rules.epsilon_rule == VISITS:
        return min(1.0, rules.epsilon + 1 / np.sqrt(visits[:, s].sum() + 1))
    return rules.epsilon + (rules.epsilon_start - rules.epsilon) * share_left(rules, steps)


@inlined
def step_size_at(rules: Rules, steps: int, visits: int) -> float:
    """It falls with the cube of the time left, so that a long last stretch averages out noise."""
    step_size = rules.lr * (rules.lr_decay + (1 - rules.lr_decay) * share_left(rules, steps) ** 3)
    return step_size / visits**rules.lr_power if rules.lr_power else step_size


@inlined
def share_left(rules: Rules, steps: int) -> float:
    return max(0.0, 1 - steps / rules.horizon)


@inlined
def luck_at(luck: np.ndarray, row: int) -> tuple[float, float, float]:
    return luck[row, 0], luck[row, 1], luck[row, 2]


def run_steps(
    start: Any,
    step: Any,
    model: Any,
    allowed: np.ndarray,
    time_limit: int,
    luck: np.ndarray,
    luck_per_step: int,
    tables: np.ndarray,
    visits: np.ndarray,
    rules: Rules,
    uniforms: np.ndarray,
    place: tuple[Any, int, float, int],
    counters: tuple[int, int, float],
) -> tuple[tuple[Any, int, float, int], tuple[int, int, float], np.ndarray, int]:
    """One step for each row of `uniforms`. `TabularDriver` compiles this, and names its parts."""
    (state, s, earned, length), (steps, episodes, total_loss) = place, counters
    ended, episodes_before, used = np.empty((len(uniforms), 3)), episodes, 0
    for i in range(len(uniforms)):
        epsilon = epsilon_at(rules, steps, episodes, visits, s)
        a = choose_action(tables, s, allowed, s, epsilon, uniforms[i, 0], uniforms[i, 1])
        state, s_next, r, terminated = step(model, state, a, luck_at(luck, used))
        transition = (s, a, r, s_next, terminated)
        td_error = update(
            tables,
            visits,
            rules,
            steps,
            transition,
            allowed,
            s_next,
            uniforms[i, 2],
            uniforms[i, 3],
        )[3]

        s, used, steps = s_next, used + luck_per_step, steps + 1
        earned, length, total_loss = earned + r, length + 1, total_loss + td_error * td_error
        if terminated or length == time_limit:
            ended[episodes - episodes_before] = (float(steps), earned, float(length))
            state, s = start(model, luck_at(luck, used))
            used, episodes, earned, length = used + 1, episodes + 1, 0.0, 0
    place, counters = (state, s, earned, length), (steps, episodes, total_loss)
    return place, counters, ended[: episodes - episodes_before], used
