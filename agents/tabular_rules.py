"""Q-learning and Double Q-learning (van Hasselt 2010).

This is plain Python that Numba compiles: set NUMBA_DISABLE_JIT=1 to step through it. `tables` is
[1 or 2, states, actions]. Random numbers come in as arguments, each uniform on [0, 1).
"""

from typing import NamedTuple

import numpy as np

from agents.plumbing.compiling import inlined

LINEAR, EPISODES, VISITS = range(3)  # the rules for ε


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
def argmax(q: np.ndarray, allowed: np.ndarray, uniform: float) -> int:
    """The allowed action with the highest value. `uniform` picks among those that tie."""
    best, highest, ties = 0, -np.inf, 0
    for a in range(len(q)):
        if allowed[a] and q[a] > highest:
            best, highest = a, q[a]
    for a in range(len(q)):
        ties += allowed[a] and q[a] == highest
    for _ in range(int(uniform * ties)):  # Go on to the next action that ties.
        best += 1
        while not (allowed[best] and q[best] == highest):
            best += 1
    return best


@inlined
def choose_action(
    tables: np.ndarray, s: int, allowed: np.ndarray, epsilon: float, coin: float, uniform: float
) -> int:
    """ε-greedy on the tables' mean."""
    if coin < epsilon:
        return argmax(allowed, allowed, uniform)  # All the allowed actions tie.
    mean = np.empty(len(allowed))
    for a in range(len(mean)):
        mean[a] = (tables[0, s, a] + tables[-1, s, a]) / 2
    return argmax(mean, allowed, uniform)


@inlined
def update(
    tables: np.ndarray,
    visits: np.ndarray,
    rules: Rules,
    steps: int,
    transition: tuple[int, int, float, int, bool],
    allowed_next: np.ndarray,
    coin: float,
    uniform: float,
) -> tuple[int, int, float, float, float]:
    """A(s, a) += α·(r + γ(1 − done)·B(s′, argmaxₐ A(s′, a)) − A(s, a)).

    The coin says which table is A, and B is the other. With one table, A is B: Q-learning.
    Returns A's number, the argmax, the target, the TD error and α.
    """
    s, a, r, s_next, terminated = transition
    learner = int(coin * len(tables))
    A, B = tables[learner], tables[len(tables) - 1 - learner]

    a_next = argmax(A[s_next], allowed_next, uniform)
    target = r if terminated else r + rules.gamma * B[s_next, a_next]
    td_error = target - A[s, a]

    visits[learner, s, a] += 1
    alpha = step_size_at(rules, steps, visits[learner, s, a])
    A[s, a] += alpha * td_error
    return learner, a_next, target, td_error, alpha


@inlined
def epsilon_at(rules: Rules, steps: int, episodes: int, visits: np.ndarray, s: int) -> float:
    if rules.epsilon_rule == EPISODES:
        return min(1.0, rules.epsilon + 1 / (episodes + 1))
    if rules.epsilon_rule == VISITS:
        return min(1.0, rules.epsilon + 1 / np.sqrt(visits[:, s].sum() + 1))
    return rules.epsilon + (rules.epsilon_start - rules.epsilon) * share_left(rules, steps)


@inlined
def step_size_at(rules: Rules, steps: int, visits: int) -> float:
    """It falls with the cube of the time left, so that many small last steps average out noise."""
    step_size = rules.lr * (rules.lr_decay + (1 - rules.lr_decay) * share_left(rules, steps) ** 3)
    return step_size / visits**rules.lr_power if rules.lr_power else step_size


@inlined
def share_left(rules: Rules, steps: int) -> float:
    return max(0.0, 1 - steps / rules.horizon)
