"""`--explain` for a table: real updates, number by number."""

from collections.abc import Iterator

from agents.plumbing.replayable import Env
from agents.tabular import TabularAgent
from dqn_lab.reports.columns import block

UPDATES = 4


def lines(agent: TabularAgent, env: Env, seed: int) -> Iterator[str]:
    """The first steps of a new episode. A table learns from each alone."""
    names, encoder = "AB" if agent.settings.double else "Q", agent.encoder
    yield "A table has a row for each state s, and in it a value for each action a."
    s, info = env.reset(seed=seed)
    for _ in range(UPDATES):
        a = agent.choose_action(s, info.get("action_mask"))
        s_next, r, terminated, truncated, info = env.step(a)
        agent.store_transition(
            s, a, float(r), s_next, terminated, truncated, info.get("action_mask")
        )
        row, row_next = encoder.encode_each([s, s_next])[:, 0].astype(int)
        at_s, at_next = agent.tables[:, row].copy(), agent.tables[:, row_next].copy()
        done = agent.learn()
        assert done

        yield from block(
            f"s = {s}, a = {a}, r = {r:z.5g}, s' = {s_next}" + ", terminated" * terminated,
            {"table": list(names), "at s": at_s, "at s'": at_next},
        )
        learner, valuer, column = done.learner, -1 - done.learner, encoder.action_index(a)
        entry = f"{names[learner]}(s, {a})"
        if terminated:
            yield f"  {names[learner]} learns, and nothing follows the end"
            yield f"  target   = r = {done.target:z.5g}"
        else:
            a_next = encoder.action_at(done.a_next)
            yield f"  {names[learner]} learns, and its best action at s' is {a_next}"
            yield (
                f"  target   = r + gamma * {names[valuer]}(s', {a_next}) = {r:z.5g} + "
                f"{agent.settings.gamma:g} * {at_next[valuer, done.a_next]:z.5g} = "
                f"{done.target:z.5g}"
            )
        yield f"  TD error = target - {entry} = {done.td_error:z.5g}"
        yield (
            f"  {entry} moves by {done.step_size:.3g} of that, from "
            f"{at_s[learner, column]:z.5g} to {agent.tables[learner, row, column]:z.5g}"
        )
        if terminated or truncated:
            return
        s = s_next
