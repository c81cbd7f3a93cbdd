"""`--explain` for a table: real updates, number by number."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from agents.plumbing.replayable import Env
from agents.tabular import TabularAgent
from dqn_lab.reports.columns import block

STEPS, SHOWN = 100, 4


class _Update(NamedTuple):
    size: float  # of its TD error
    step: int
    terminated: bool
    lines: list[str]


def lines(agent: TabularAgent, env: Env, seed: int) -> Iterator[str]:
    """Ends of episodes have the largest errors and the dullest targets, so few are shown."""
    yield "A table has a row for each state s, and in it a value for each action a."
    yield f"Of the next {STEPS} updates, these are among the largest."
    updates = sorted(_play(agent, env, seed), reverse=True)
    ends = [update for update in updates if update.terminated and update.size]
    others = [update for update in updates if update not in ends]
    for update in sorted([*ends[:1], *others, *ends[1:]][:SHOWN], key=lambda each: each.step):
        yield from update.lines


def _play(agent: TabularAgent, env: Env, seed: int) -> Iterator[_Update]:
    s, info = env.reset(seed=seed)
    for step in range(STEPS):
        a = agent.choose_action(s, info.get("action_mask"))
        s_next, r, terminated, truncated, info = env.step(a)
        agent.store_transition(
            s, a, float(r), s_next, terminated, truncated, info.get("action_mask")
        )
        td_error, shown = _learn(agent, s, a, float(r), s_next, terminated)
        yield _Update(abs(td_error), step, terminated, shown)
        s, info = env.reset() if terminated or truncated else (s_next, info)


def _learn(
    agent: TabularAgent, s: Any, a: Any, r: float, s_next: Any, terminated: bool
) -> tuple[float, list[str]]:
    names, encoder = "AB" if agent.settings.double else "Q", agent.encoder
    row, row_next = encoder.encode_each([s, s_next])[:, 0].astype(int)
    at_s, at_next = agent.tables[:, row].copy(), agent.tables[:, row_next].copy()
    done = agent.learn()
    assert done

    heading = f"s = {s}, a = {a}, r = {r:z.5g}, s' = {s_next}" + ", terminated" * terminated
    shown = list(block(heading, {"table": list(names), "at s": at_s, "at s'": at_next}))
    learner, valuer, column = done.learner, -1 - done.learner, encoder.action_index(a)
    entry = f"{names[learner]}(s, {a})"
    if terminated:
        shown += [
            f"  {names[learner]} learns, and nothing follows the end",
            f"  target   = r = {done.target:z.5g}",
        ]
    else:
        a_next = encoder.action_at(done.a_next)
        shown += [
            f"  {names[learner]} learns, and its best action at s' is {a_next}",
            f"  target   = r + gamma * {names[valuer]}(s', {a_next}) = {r:z.5g} + "
            f"{agent.settings.gamma:g} * {at_next[valuer, done.a_next]:z.5g} = {done.target:z.5g}",
        ]
    shown += [
        f"  TD error = target - {entry} = {done.td_error:z.5g}",
        f"  {entry} moves by {done.step_size:.3g} times that, from "
        f"{at_s[learner, column]:z.5g} to {agent.tables[learner, row, column]:z.5g}",
    ]
    return done.td_error, shown
