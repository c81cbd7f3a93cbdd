"""`--explain`: one real update, printed number by number and then undone."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from dqn_lab.plan import Plan
from sumtree import SumTree

BATCH_SIZE = 4
MOST_SHOWN = 8  # values in a row


def explain_step(plan: Plan) -> int:
    """Early in the run, while errors are large, and between two copies to the target net."""
    settings = plan.settings
    if plan.tabular:
        return max(plan.run.steps // 50, 1)
    rounds = -(-3 * settings.target_every // (2 * settings.learn_repeats))
    return settings.learn_start + rounds * settings.learn_every


def explain_update(plan: Plan, agent: Any) -> str:
    before = deepcopy(agent.get_state())
    lines = [f"One update of {plan.title}, after {agent.steps:,} steps"]
    lines += _table_update(plan, agent) if plan.tabular else _network_update(agent)
    agent.set_state(before)
    return "\n".join([*lines, ""])


def _network_update(agent: Any) -> Iterator[str]:
    net, settings = agent.net, agent.settings
    draw = agent.draws.learning(np.array([agent.steps]))
    uniforms = np.resize(draw.uniforms[0], BATCH_SIZE)
    slots, batch = agent.memory.sample(agent.steps, uniforms, draw.beta[0])
    feed_dict = net.feed(batch, draw.noises[0], draw.lr[0]) | {net.noise: draw.noises[0][0]}

    def fetch(name: str) -> np.ndarray:
        return net.run(f"{name}:0", feed_dict)

    if settings.prioritized:
        yield from _tree_walk(agent.memory.tree, uniforms)
    yield from _block(
        "The transitions (discount = gamma^k, or 0 after the end)",
        {
            "slot": slots,
            "s": batch.s,
            "a": batch.a,
            "r": batch.r,
            "s'": batch.s_next,
            "discount": batch.discount,
        },
    )
    if settings.dueling:
        parts = {
            "V(s)": fetch("eval_net/value_out")[:, 0],
            "A(s, .)": fetch("eval_net/advantage_out"),
        }
        if settings.distributional:  # one V and A for each atom
            parts = {
                f"{name} of the middle atom": values[..., settings.atoms // 2]
                for name, values in parts.items()
            }
        yield from _block("Dueling: Q = V + A" + " - mean A" * settings.centred, parts)

    q_eval = fetch("q_eval")
    yield from _block(
        "Both nets' values",
        {
            "Q_eval(s, .)": q_eval,
            "Q_eval(s', .)": fetch("q_eval_next"),
            "Q_target(s', .)": fetch("q_next"),
        },
    )
    chooser = "eval" if settings.double else "target"
    heading = f"The {chooser} net chooses the next action, and gather_nd picks from the target net"
    target: dict[str, Any]
    chosen = {"indices [row, action]": fetch("q_target/indices")}
    if settings.distributional:
        yield from _block(
            heading,
            chosen
            | {
                "picked, as probabilities": _masses(
                    fetch("q_target/p_next"), fetch("z/Read/ReadVariableOp")
                )
            },
        )
        target = {
            "projected on the atoms": _masses(fetch("q_target/y"), fetch("z/Read/ReadVariableOp"))
        }
    else:
        yield from _block(heading, chosen | {"picked": fetch("q_target/picked")})
        target = {"target y": fetch("q_target/y")}

    result, _ = net.run([net.update, net.train_op], feed_dict)
    target["KL" if settings.distributional else "TD error"] = result.errors
    if settings.prioritized:
        target[f"weight (beta {draw.beta[0]:.2f})"] = batch.weight
    yield from _block("The target, r + discount * picked, against Q_eval(s, a)", target)
    yield from _block(
        f"One gradient step on the loss {result.loss:.4g}",
        {"Q_eval(s, .) before": q_eval, "after": fetch("q_eval")},
    )


def _tree_walk(wide_tree: SumTree, uniforms: np.ndarray) -> Iterator[str]:
    """Training's tree is wider. The textbook's binary one finds the same slots."""
    tree, all_slots = SumTree(wide_tree.capacity), np.arange(wide_tree.capacity)
    tree.update(all_slots, wide_tree.priorities(all_slots))
    masses = tree.stratify(uniforms)
    walk = list(tree.walk(masses))
    slots = walk[-1][0]
    yield from _block(
        f"The sum tree holds {tree.total:.3f}: one mass from each of {BATCH_SIZE} equal parts",
        {"mass": masses, "slot": slots, "priority": tree.priorities(slots)},
    )
    left_sums = [
        level[nodes[-1] // 2, 0] for level, (nodes, _) in zip(tree.levels, walk, strict=True)
    ]
    yield from _block(
        "The last mass walks down: left if below the left sum, else subtract it and go right",
        {
            "mass": [masses[-1], *(left[-1] for _, left in walk[:-1])],
            "left sum": left_sums,
            "goes": [("left", "right")[nodes[-1] % 2] for nodes, _ in walk],
            "to node": [nodes[-1] for nodes, _ in walk],
        },
    )


def _table_update(plan: Plan, agent: Any) -> Iterator[str]:
    """The first steps of a new episode. A table learns from each alone."""
    with plan.task.make_env(tabular=True) as env:
        s, info = env.reset(seed=plan.run.seed)
        for _ in range(BATCH_SIZE):
            a = agent.choose_action(s, info.get("action_mask"))
            s_next, r, terminated, truncated, info = env.step(a)
            agent.store_transition(s, a, r, s_next, terminated, truncated, info.get("action_mask"))
            rows = agent.coding.encode_each([s, s_next])[:, 0].astype(int)
            before, done = agent.tables[:, rows], agent.learn()

            names = "AB" if agent.settings.double else "Q"
            yield from _block(
                f"s {s}, a {a}, r {r:.3f}, s' {s_next}" + ", terminated" * terminated,
                {
                    "table": list(names),
                    "at s": before[:, 0],
                    "at s'": before[:, 1],
                    "at s, afterwards": agent.tables[:, rows[0]],
                },
            )
            learner, judge = names[done.learner], names[-1 - done.learner]
            yield f"  {learner} learns: it chooses next action {done.a_next}, and {judge} values it"
            yield f"  target {done.target:.3f}, TD error {done.td_error:.3f}"
            yield f"  the entry moves by {done.step_size:.3g} of that error"
            if terminated or truncated:
                return
            s = s_next


def _masses(probabilities: np.ndarray, atoms: np.ndarray) -> list[str]:
    """Each row's heaviest atoms, in order."""
    heaviest = np.sort(np.argsort(-probabilities)[:, :4])
    return [
        ", ".join(f"{row[i]:.3f} at {atoms[i]:.3g}" for i in kept if row[i] > 0)
        for row, kept in zip(probabilities, heaviest, strict=True)
    ]


def _block(heading: str, columns: dict[str, Any]) -> Iterator[str]:
    texts = [[name, *map(_cell, values)] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in texts]
    yield f"\n{heading}"
    for row in zip(*texts, strict=True):
        yield "  " + "   ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))


def _cell(value: Any) -> str:
    if np.size(value) > 1:
        return f"[{' '.join(map(_cell, value[:MOST_SHOWN]))}{' ...' * (len(value) > MOST_SHOWN)}]"
    value = np.asarray(value).item()
    if isinstance(value, float):
        return f"{value:z.0f}" if value.is_integer() else f"{value: z.3f}"
    return str(value)
