"""`--explain` for a network: one real update, number by number."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from agents.c51 import C51Head
from agents.dqn import DQN
from agents.networks import QHead
from agents.plumbing.draws import Learning
from agents.prioritized import PrioritizedReplay
from agents.quantile import QuantileHead, levels
from dqn_lab.reports.columns import block
from sumtree import SumTree

BATCH_SIZE = 4
CANDIDATES = 50
MOST_ATOMS = 12


class _Update:
    """One small batch, and what the agent's own graph makes of it."""

    each_value = ""

    def __init__(self, agent: DQN) -> None:
        self.net, self.settings, self.agent = agent.net, agent.settings, agent
        draws = (agent.draws.for_learning(agent.steps) for _ in range(CANDIDATES))
        self._take(max(draws, key=self._interest))
        self.unit = agent.variables.read("reward_unit").get("reward_unit", 1)

    def _interest(self, draw: Learning) -> float:
        """The roots favour a batch in which every row has an error, and no state comes twice."""
        self._take(draw)
        errors = self.net.run(self.net.update.errors, self.feed_dict)
        _, distinct = np.unique(self.batch.s, axis=0, return_index=True)
        return np.sqrt(np.abs(errors[distinct])).sum()

    def _take(self, draw: Learning) -> None:
        agent = self.agent
        self.uniforms, self.beta = np.resize(draw.uniforms, BATCH_SIZE), draw.beta
        self.slots, self.batch = agent.memory.sample(self.uniforms, self.beta)
        self.feed_dict = self.net.feed(self.batch, draw.noises, draw.lr)
        self.feed_dict[self.net.noise] = draw.noises[0]  # the eval net's

    def fetch(self, name: str) -> np.ndarray:
        return self.net.run(f"{name}:0", self.feed_dict)

    def fetch_q(self, name: str) -> np.ndarray:
        return self.net.run(self.net.q, {self.net.outputs: self.fetch(name)})

    def lines(self) -> Iterator[str]:
        yield f"Of {CANDIDATES} batches of {BATCH_SIZE} transitions, this has the most to learn."
        if isinstance(self.agent.memory, PrioritizedReplay):
            yield from self._tree_walk(self.agent.memory)
        yield from self._transitions()
        if self.settings.dueling and "head" not in self.net.parts.own:
            yield from self._value_and_advantage()
        if self.settings.direct_lr and self.agent.encoder.states:
            yield from self._direct_path()
        yield from self._values()
        yield from self._choice()
        yield from self._target()
        yield from self._gradient_step()

    def _tree_walk(self, memory: PrioritizedReplay) -> Iterator[str]:
        """Training's tree is wider. The textbook's binary one finds the same slots."""
        filled = np.arange(min(self.agent.steps, self.settings.memory))
        tree = SumTree(len(filled))
        tree.update(filled, memory.tree.priorities(filled))
        masses = tree.stratify(self.uniforms)
        nodes, remaining = np.array(list(tree.walk(masses))).transpose(1, 0, 2)  # [levels, B]
        slots, path = nodes[-1].astype(int), nodes[:, -1].astype(int)
        yield from block(
            f"The sum tree holds {tree.total:.3f}: one mass from each of {BATCH_SIZE} equal parts",
            {"mass": masses, "slot": slots, "priority": tree.priorities(slots)},
        )
        yield from block(
            "The last mass walks down: left if below the left sum, else subtract it and go right",
            {
                "mass": [masses[-1], *remaining[:-1, -1]],
                "left sum": [level[i // 2, 0] for level, i in zip(tree.levels, path, strict=True)],
                "goes": [("left", "right")[node % 2] for node in path],
                "to node": path,
            },
        )

    def _transitions(self) -> Iterator[str]:
        batch, n_step, encoder = self.batch, self.settings.n_step, self.agent.encoder
        s, s_next = batch.s, batch.s_next
        if encoder.states:
            s, s_next = s[:, 0].astype(int), s_next[:, 0].astype(int)
        columns = {"slot": self.slots, "s": s, "a": batch.a, "r": batch.r, "s'": s_next}
        if encoder.images:  # A few of their pixels would say nothing.
            columns |= {name: ["picture"] * BATCH_SIZE for name in ("s", "s'")}
        columns["discount"] = batch.discount
        if not batch.allowed_next.all():
            columns["allowed at s'"] = batch.allowed_next.astype(int)
        heading = "The transitions: discount = gamma, or 0 if the episode terminated"
        if n_step > 1:
            heading = (
                f"The transitions, of k <= {n_step} steps: r is their rewards' discounted sum,\n"
                "and discount = gamma^k, or 0 if the episode terminated"
            )
        are_renumbered = not np.array_equal(encoder.action_at(0), 0)
        yield from block(heading + "; actions count from 0" * are_renumbered, columns)

    def _value_and_advantage(self) -> Iterator[str]:
        v, a = self.fetch("eval_net/value_out")[:, 0], self.fetch("eval_net/advantage_out")
        total = v[:, None] + a - a.mean(axis=1, keepdims=True) * self.settings.centred
        parts = {"V(s)": v * self.unit, "A(s, .)": a * self.unit, "sum": total * self.unit}
        heading = "Dueling: the sum is V + A" + " - mean A" * self.settings.centred
        heading += " (the optimism is added later)" * bool(self.settings.optimism)
        yield from self._shown_of_streams(heading, parts)

    def _direct_path(self) -> Iterator[str]:
        outputs, (d,) = (
            self.fetch("q_eval"),
            self.agent.variables.read("eval_net/direct/w").values(),
        )
        rows = d[self.batch.s[:, 0].astype(int)].reshape(outputs.shape) * self.unit
        parts = {"layers + optimism": outputs - rows, "D[s, .]": rows, "sum": outputs}
        yield from self._shown_of_streams("The direct path D adds its row for s", parts)

    def _shown_of_streams(self, heading: str, parts: dict[str, Any]) -> Iterator[str]:
        return block(heading, parts)

    def _values(self) -> Iterator[str]:
        settings = self.settings
        values = {"Q_eval(s, .)": self.fetch_q("q_eval")}
        if settings.double:
            values["Q_eval(s', .)"] = self.fetch_q("q_eval_next")
        values["Q_target(s', .)"] = self.fetch_q("q_next")
        heading = "Both nets' values" + self.each_value
        yield from block(heading + ", under this update's noise" * settings.noisy, values)

    def _choice(self) -> Iterator[str]:
        settings, self.y = self.settings, self.fetch("q_target/y")
        columns = {"indices [row, action]": self.fetch("q_target/indices")} | self._picked()
        yield from block(
            f"The {'eval' if settings.double else 'target'} net chooses the best action at s'"
            + f" by mean - {settings.risk:g} * std" * bool(settings.risk)
            + ", and gather_nd picks that from the target net",
            columns,
        )

    def _picked(self) -> dict[str, np.ndarray]:
        return {"picked": self.fetch("q_target/picked")}

    def _target(self) -> Iterator[str]:
        yield from ()  # It is one number, which stands beside the errors.

    def _errors(self, q_taken: np.ndarray, errors: np.ndarray) -> tuple[str, dict[str, Any], str]:
        """A heading, its columns, and the name of the loss."""
        columns = {"y": self.y, "Q_eval(s, a)": q_taken, "TD error": self.y - q_taken}
        return "The target is y = r + discount * picked", columns, self.settings.loss

    def _gradient_step(self) -> Iterator[str]:
        def q_taken() -> np.ndarray:
            return self.fetch_q("q_eval")[np.arange(BATCH_SIZE), self.batch.a]

        before, result = q_taken(), self.net.train(self.feed_dict)
        heading, columns, loss = self._errors(before, result.errors)
        if self.settings.prioritized:
            heading += f",\nand the importance weights use beta = {self.beta:.2f}"
            columns["weight"] = self.batch.weight
        yield from block(heading, columns)
        yield from block(
            f"One gradient step on the {loss} loss of {result.loss:.4g}",
            {"Q_eval(s, a) before": before, "after": q_taken()},
        )


class _C51Update(_Update):
    """The nets give logits, and the target is a distribution."""

    each_value = ", each the mean of a distribution"

    def _shown_of_streams(self, heading: str, parts: dict[str, Any]) -> Iterator[str]:
        middle = {name: part[..., self.settings.atoms // 2] for name, part in parts.items()}
        return block(f"{heading}, a logit for each atom; these are the middle atom's", middle)

    def _picked(self) -> dict[str, np.ndarray]:
        logits = self.fetch("q_target/picked")[:, None].repeat(self.agent.encoder.actions, 1)
        return {"mean of picked": self.net.run(self.net.q, {self.net.outputs: logits})[:, 0]}

    def _target(self) -> Iterator[str]:
        """The first row's distributions, on the atoms where the target is heaviest."""
        z, probabilities = self.net.run(self.net.distribution, self.feed_dict)
        picked, projected = self.fetch("q_target/p_next")[0], self.fetch("q_target/y")[0]
        count = min(MOST_ATOMS, len(z))
        shown = np.convolve(projected, np.ones(count), "valid").argmax() + np.arange(count)
        masses = {
            "picked": picked,
            "projected": projected,
            "eval net at (s, a)": probabilities[0, self.batch.a[0]],
        }
        yield from block(
            f"Row 0: the mass picked at z moves to {self.batch.r[0]:.4g} + "
            f"{self.batch.discount[0]:.4g} * z, and is shared between the two nearest atoms",
            {"atom z": [*z[shown], "all others"]}
            | {name: [*p[shown], np.delete(p, shown).sum()] for name, p in masses.items()},
        )

    def _errors(self, q_taken: np.ndarray, errors: np.ndarray) -> tuple[str, dict[str, Any], str]:
        heading = "The error is the KL divergence of the eval net from the projected target"
        return heading, {"KL": errors}, "cross-entropy"


class _QuantileUpdate(_Update):
    each_value = ", each the mean of its quantiles"

    def _shown_of_streams(self, heading: str, parts: dict[str, Any]) -> Iterator[str]:
        return block(
            f"{heading}; means of the quantiles", {k: v.mean(-1) for k, v in parts.items()}
        )

    def _picked(self) -> dict[str, np.ndarray]:
        return {"mean of picked": self.fetch("q_target/picked").mean(axis=1)}

    def _target(self) -> Iterator[str]:
        count = self.settings.atoms
        shown = np.unique(np.linspace(0, count - 1, MOST_ATOMS).round().astype(int))
        columns = {"level": levels(count), "picked": self.fetch("q_target/picked")[0]}
        columns |= {"y": self.y[0], "eval net at (s, a)": self.fetch("q_eval")[0, self.batch.a[0]]}
        yield from block(
            f"Row 0, {len(shown)} of its {count} quantiles: y = r + discount * picked",
            {name: column[shown] for name, column in columns.items()},
        )

    def _errors(self, q_taken: np.ndarray, errors: np.ndarray) -> tuple[str, dict[str, Any], str]:
        return "Every y pulls on every quantile", {"loss per quantile": errors}, "quantile"


class _OwnUpdate(_Update):
    """With a user's target, loss or head, only what goes in and what comes out is known."""

    def _choice(self) -> Iterator[str]:
        yield from ()

    def _errors(self, q_taken: np.ndarray, errors: np.ndarray) -> tuple[str, dict[str, Any], str]:
        own, td_errors = self.net.parts.own, errors * self.unit
        part = own.get("loss") or own.get("head") or own["target"]
        columns = {"Q_eval(s, a)": q_taken, "TD error": td_errors, "their sum": q_taken + td_errors}
        return f"The errors from {part.name}", columns, "mean"


def lines(agent: DQN) -> Iterator[str]:
    if agent.net.parts.own.keys() & {"target", "loss", "head"}:
        return _OwnUpdate(agent).lines()
    kinds = {QHead: _Update, C51Head: _C51Update, QuantileHead: _QuantileUpdate}
    return kinds[type(agent.net.head)](agent).lines()
