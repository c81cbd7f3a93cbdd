"""`--explain`: one real update, printed number by number and then undone."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from dqn_lab.plan import Plan
from sumtree import SumTree

BATCH_SIZE = 4
MOST_SHOWN = 8  # values in a row
MOST_ATOMS = 12


def explain_step(plan: Plan) -> int:
    """Early in the run, while errors are large, and between two copies to the target net."""
    settings = plan.settings
    if plan.tabular:
        return max(plan.run.steps // 50, 1)
    rounds = -(-3 * settings.target_every // (2 * settings.learn_repeats))
    return settings.learn_start + rounds * settings.learn_every


def explain_update(plan: Plan, agent: Any) -> str:
    before = deepcopy(agent.get_state())
    lines = [f"Inside {plan.title}, after {agent.steps:,} steps"]
    lines += _table_updates(plan, agent) if plan.tabular else _NetworkUpdate(agent).lines()
    agent.set_state(before)
    return "\n".join([*lines, ""])


class _NetworkUpdate:
    """One small batch, and what the agent's own graph makes of it."""

    def __init__(self, agent: Any) -> None:
        self.net, self.settings, self.agent = agent.net, agent.settings, agent
        draw = agent.draws.learning(np.array([agent.steps]))
        self.uniforms, self.beta = np.resize(draw.uniforms[0], BATCH_SIZE), draw.beta[0]
        self.slots, self.batch = agent.memory.sample(agent.steps, self.uniforms, self.beta)
        self.feed_dict = self.net.feed(self.batch, draw.noises[0], draw.lr[0])
        self.feed_dict[self.net.noise] = draw.noises[0][0]  # the eval net's, in every pass

    def fetch(self, name: str) -> np.ndarray:
        return self.net.run(f"{name}:0", self.feed_dict)

    def fetch_q(self, name: str) -> np.ndarray:
        """A distributional net gives logits, and the graph turns those into means."""
        outputs = self.fetch(name)
        if self.settings.distributional:
            return self.net.run(self.net.q, {self.net.outputs: outputs})
        return outputs

    def lines(self) -> Iterator[str]:
        if self.settings.prioritized:
            yield from self._tree_walk()
        yield from self._transitions()
        if self.settings.dueling:
            yield from self._value_and_advantage()
        yield from self._choice()
        if self.settings.distributional:
            yield from self._projection()
        yield from self._gradient_step()

    def _tree_walk(self) -> Iterator[str]:
        """Training's tree is wider. The textbook's binary one finds the same slots."""
        filled = np.arange(min(self.agent.steps, self.settings.memory))
        tree = SumTree(len(filled))
        tree.update(filled, self.agent.memory.tree.priorities(filled))
        masses = tree.stratify(self.uniforms)
        nodes, remaining = np.array(list(tree.walk(masses))).transpose(1, 0, 2)  # [levels, B]
        slots, path = nodes[-1].astype(int), nodes[:, -1].astype(int)
        yield from _block(
            f"The sum tree holds {tree.total:.3f}: one mass from each of {BATCH_SIZE} equal parts",
            {"mass": masses, "slot": slots, "priority": tree.priorities(slots)},
        )
        yield from _block(
            "The last mass walks down: left if below the left sum, else subtract it and go right",
            {
                "mass": [masses[-1], *remaining[:-1, -1]],
                "left sum": [level[i // 2, 0] for level, i in zip(tree.levels, path, strict=True)],
                "goes": [("left", "right")[node % 2] for node in path],
                "to node": path,
            },
        )

    def _transitions(self) -> Iterator[str]:
        batch, n_step, coding = self.batch, self.settings.n_step, self.agent.coding
        s, s_next = batch.s, batch.s_next
        if coding.states:
            s, s_next = s[:, 0].astype(int), s_next[:, 0].astype(int)
        columns = {"slot": self.slots, "s": s, "a": batch.a, "r": batch.r, "s'": s_next}
        columns["discount"] = batch.discount
        if not batch.allowed_next.all():
            columns["allowed at s'"] = batch.allowed_next.astype(int)
        heading = "The transitions: discount = gamma, or 0 if the episode terminated"
        if n_step > 1:
            heading = (
                f"The transitions, of k <= {n_step} steps: r is their rewards' discounted sum,\n"
                "and discount = gamma^k, or 0 if the episode terminated"
            )
        yield from _block(heading + "; actions count from 0" * bool(coding.first_action), columns)

    def _value_and_advantage(self) -> Iterator[str]:
        v, a = self.fetch("eval_net/value_out")[:, 0], self.fetch("eval_net/advantage_out")
        parts = {"V(s)": v, "A(s, .)": a, "sum": self.fetch("q_eval")}
        heading = "Dueling: the sum is V + A" + " - mean A" * self.settings.centred
        if self.settings.distributional:
            parts = {name: part[..., self.settings.atoms // 2] for name, part in parts.items()}
            heading += ", a logit for each atom; these are the middle atom's"
        yield from _block(heading, parts)

    def _choice(self) -> Iterator[str]:
        settings = self.settings
        values = {"Q_eval(s, .)": self.fetch_q("q_eval")}
        if settings.double:
            values["Q_eval(s', .)"] = self.fetch_q("q_eval_next")
        values["Q_target(s', .)"] = self.fetch_q("q_next")
        heading = (
            "Both nets' values" + ", each the mean of a distribution" * settings.distributional
        )
        yield from _block(heading + ", under this update's noise" * settings.noisy, values)

        columns = {"indices [row, action]": self.fetch("q_target/indices")}
        if settings.distributional:
            picked = self.fetch("q_target/picked")[:, None].repeat(self.agent.coding.actions, 1)
            columns["mean of picked"] = self.net.run(self.net.q, {self.net.outputs: picked})[:, 0]
        else:
            columns["picked"] = self.fetch("q_target/picked")
        yield from _block(
            f"The {'eval' if settings.double else 'target'} net chooses the best action at s'"
            + f" by mean - {settings.risk:g} * std" * bool(settings.risk)
            + ", and gather_nd picks that from the target net",
            columns,
        )

    def _projection(self) -> Iterator[str]:
        """The first row's distributions, on the stretch of atoms where the target is heaviest."""
        z, probabilities = self.net.run((self.net.z, self.net.probabilities), self.feed_dict)
        picked, projected = self.fetch("q_target/p_next")[0], self.fetch("q_target/y")[0]
        count = min(MOST_ATOMS, len(z))
        shown = np.convolve(projected, np.ones(count), "valid").argmax() + np.arange(count)
        masses = {
            "picked": picked,
            "projected": projected,
            "eval net at (s, a)": probabilities[0, self.batch.a[0]],
        }
        yield from _block(
            f"Row 0: the mass picked at z moves to {self.batch.r[0]:.4g} + "
            f"{self.batch.discount[0]:.4g} * z, and is shared between the two nearest atoms",
            {"atom z": [*z[shown], "all others"]}
            | {name: [*p[shown], np.delete(p, shown).sum()] for name, p in masses.items()},
        )

    def _gradient_step(self) -> Iterator[str]:
        def q_taken() -> np.ndarray:
            return self.fetch_q("q_eval")[np.arange(BATCH_SIZE), self.batch.a]

        before, y = q_taken(), self.fetch("q_target/y")
        result = self.net.train(self.feed_dict)
        if self.settings.distributional:
            heading = "The error is the KL divergence of the eval net from the projected target"
            columns = {"KL": result.errors}
        else:
            heading = "The target is y = r + discount * picked"
            columns = {"y": y, "Q_eval(s, a)": before, "TD error": y - before}
        if self.settings.prioritized:
            heading += f",\nand the importance weights use beta = {self.beta:.2f}"
            columns["weight"] = self.batch.weight
        yield from _block(heading, columns)

        loss = "cross-entropy" if self.settings.distributional else self.settings.loss
        yield from _block(
            f"One gradient step on the {loss} loss of {result.loss:.4g}",
            {"Q_eval(s, a) before": before, "after": q_taken()},
        )


def _table_updates(plan: Plan, agent: Any) -> Iterator[str]:
    """The first steps of a new episode. A table learns from each alone."""
    names, coding = "AB" if agent.settings.double else "Q", agent.coding
    yield "A table has a row for each state s, and in it a value for each action a."
    with plan.task.spare_env() as env:
        s, info = env.reset(seed=plan.run.seed)
        for _ in range(BATCH_SIZE):
            a = agent.choose_action(s, info.get("action_mask"))
            s_next, r, terminated, truncated, info = env.step(a)
            agent.store_transition(s, a, r, s_next, terminated, truncated, info.get("action_mask"))
            row, row_next = coding.encode_each([s, s_next])[:, 0].astype(int)
            at_s, at_next = agent.tables[:, row].copy(), agent.tables[:, row_next].copy()
            done = agent.learn()

            yield from _block(
                f"s = {s}, a = {a}, r = {r:z.5g}, s' = {s_next}" + ", terminated" * terminated,
                {"table": list(names), "at s": at_s, "at s'": at_next},
            )
            learner, judge, column = done.learner, -1 - done.learner, coding.action_index(a)
            entry = f"{names[learner]}(s, {a})"
            if terminated:
                yield f"  {names[learner]} learns, and nothing follows the end"
                yield f"  target   = r = {done.target:z.5g}"
            else:
                a_next = done.a_next + coding.first_action
                yield f"  {names[learner]} learns, and its best action at s' is {a_next}"
                yield (
                    f"  target   = r + gamma * {names[judge]}(s', {a_next}) = {r:z.5g} + "
                    f"{agent.settings.gamma:g} * {at_next[judge, done.a_next]:z.5g} = "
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


def _block(heading: str, columns: dict[str, Any]) -> Iterator[str]:
    texts = [[name, *_cells(values)] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in texts]
    yield f"\n{heading}"
    for row in zip(*texts, strict=True):
        yield "  " + "   ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))


def _cells(column: Any) -> list[str]:
    """Three decimals, unless they would show next to nothing of the column's numbers."""
    numbers = np.asarray(column)
    is_tiny = numbers.dtype.kind == "f" and 0 < np.abs(numbers).max() < 0.01
    return [_cell(value, " z.2e" if is_tiny else " z.3f") for value in column]


def _cell(value: Any, style: str) -> str:
    if np.size(value) > 1:
        shown = " ".join(_cell(part, style) for part in value[:MOST_SHOWN])
        return f"[{shown}{' ...' * (len(value) > MOST_SHOWN)}]"
    value = np.asarray(value).item()
    return format(value, style) if isinstance(value, float) else str(value)
