"""`--explain`, read as a student would: its printed numbers must fit the printed formulas."""

import re
from pathlib import Path

import numpy as np
import pytest
from commands import (
    NETWORK,
    PENDULUM,
    TABLE,
    in_empty_folder,  # noqa: F401
    run,
)

from benchmarks.kills import differences

MAZE = f"maze {NETWORK} --driver python --loss mse --lr 0.01"
ROWS = np.arange(4)


def columns_of(text, heading):
    """The table under `heading`, as an array for each column."""
    (block,) = [block for block in text.split("\n\n") if block.startswith(heading)]
    lines = [re.split(r" {3,}", line.strip()) for line in block.splitlines() if line[0] == " "]
    columns = {name: cells for name, *cells in zip(*lines, strict=True)}
    return {name: np.array([read_cell(cell) for cell in columns[name]]) for name in columns}


def read_cell(cell):
    if cell.startswith("["):
        return [float(number) for number in cell.strip("[]").split()]
    return cell if cell[0].isalpha() else float(cell)


def close(printed, expected, within=0.002):
    return printed == pytest.approx(expected, abs=within)


def check_choice(text, chooser):
    """Returns the values of the target net that were picked."""
    values, choice = columns_of(text, "Both nets"), columns_of(text, f"The {chooser} net chooses")
    (rows, actions), picked = (column.T for column in choice.values())
    q_chooser, actions = values[f"Q_{chooser}(s', .)"], actions.astype(int)
    assert rows.tolist() == ROWS.tolist()
    assert q_chooser[ROWS, actions].tolist() == q_chooser.max(axis=1).tolist()
    assert close(picked, values["Q_target(s', .)"][ROWS, actions])
    return picked


@pytest.mark.parametrize(
    ("command", "chooser"),
    [
        (f"{MAZE} --agent dqn", "target"),
        (f"{MAZE} --agent double", "eval"),
        (f"{MAZE} --agent rainbow --no-distributional", "eval"),
        (f"gym CartPole-v1 {NETWORK} --driver python --agent double --loss mse", "eval"),
    ],
)
def test_the_target_and_the_loss_follow_from_the_printed_values(command, chooser):
    text = run(f"{command} --explain").out
    batch, target = columns_of(text, "The transitions"), columns_of(text, "The target is")
    q_taken = columns_of(text, "Both nets")["Q_eval(s, .)"][ROWS, batch["a"].astype(int)]
    assert close(target["y"], batch["r"] + batch["discount"] * check_choice(text, chooser))
    assert close(target["TD error"], target["y"] - q_taken)
    loss = float(re.search(r"loss of (\S+)", text)[1])
    assert close(loss, np.mean(target.get("weight", 1) * target["TD error"] ** 2), 0.005)
    step = columns_of(text, "One gradient step")
    assert close(step["Q_eval(s, a) before"], q_taken)
    assert step["after"].tolist() != q_taken.tolist()


def test_the_walk_down_the_tree_ends_on_the_slot_that_is_replayed():
    text = run(f"{MAZE} --agent prioritized --explain").out
    drawn, walk = columns_of(text, "The sum tree"), columns_of(text, "The last mass")
    total = float(re.search(r"holds (\S+):", text)[1])
    assert (drawn["mass"] // (total / 4)).tolist() == ROWS.tolist()
    assert drawn["slot"].tolist() == columns_of(text, "The transitions")["slot"].tolist()

    mass, node = drawn["mass"][-1], 0
    for printed_mass, left_sum, goes, to_node in zip(*walk.values(), strict=True):
        assert close(printed_mass, mass)
        right = printed_mass >= left_sum
        mass, node = printed_mass - right * left_sum, 2 * node + right
        assert (goes, to_node) == ("right" if right else "left", node)
    assert node == drawn["slot"][-1]

    beta, priorities = float(re.search(r"beta = (\S+)", text)[1]), drawn["priority"]
    weights = columns_of(text, "The target is")["weight"]
    assert close(weights, (priorities.min() / priorities) ** beta, 0.02)


@pytest.mark.parametrize("agent", ["dueling", "dueling --no-centred", "rainbow"])
def test_value_and_advantage_add_up(agent):
    v, a, total = columns_of(run(f"{MAZE} --agent {agent} --explain").out, "Dueling").values()
    mean = 0 if "--no-centred" in agent else a.mean(axis=1, keepdims=True)
    assert close(total, v[:, None] + a - mean)


def test_the_direct_path_is_shown_where_it_joins():
    text = run(f"{MAZE} --maze dyna --explain").out
    layers, direct, total = columns_of(text, "The direct path").values()
    assert direct.any()
    assert close(layers + direct, total)
    assert close(total, columns_of(text, "Both nets")["Q_eval(s, .)"])


@pytest.mark.parametrize(("agent", "chooser"), [("c51", "target"), ("rainbow", "eval")])
def test_the_projection_follows_from_the_printed_distribution(agent, chooser):
    text = run(f"{MAZE} --agent {agent} --support -1,1 --optimism 0 --explain").out
    batch, z = columns_of(text, "The transitions"), np.linspace(-1, 1, 11)
    _, picked, projected, predicted = (part[:-1] for part in columns_of(text, "Row 0").values())
    moved = np.clip(batch["r"][0] + batch["discount"][0] * z, -1, 1)
    assert close(projected, np.maximum(1 - abs(z[:, None] - moved) / 0.2, 0) @ picked, 0.004)
    assert close(check_choice(text, chooser)[0], picked @ z, 0.004)
    q_eval = columns_of(text, "Both nets")["Q_eval(s, .)"]
    assert close(q_eval[0, int(batch["a"][0])], predicted @ z, 0.004)
    held = projected > 0
    kl = projected[held] @ np.log(projected[held] / predicted[held])
    assert close(columns_of(text, "The error is")["KL"][0], kl, 0.03)


@pytest.mark.parametrize("agent", ["q-learning", "double-q"])
def test_a_table_update_follows_from_the_printed_rows(agent):
    blocks = run(f"{PENDULUM} --agent {agent} --explain").out.split("\n\n")[1:5]
    assert len(blocks) == 4
    for block in blocks:
        rows = columns_of("\n".join(block.splitlines()[: 3 + (agent == "double-q")]), "s = ")
        a, r = map(float, re.search(r"a = (\d), r = (\S+),", block).groups())
        learner = rows["table"].tolist().index(re.search(r"(\w) learns", block)[1])
        target = r + 0.9 * rows["at s'"][-1 - learner, rows["at s'"][learner].argmax()]
        before = rows["at s"][learner, int(a)]
        assert close(float(re.search(r"target  .* = (\S+)", block)[1]), target)
        assert close(float(re.search(r"TD error.* = (\S+)", block)[1]), target - before)
        assert close(float(re.search(r" to (\S+)", block)[1]), before + 0.1 * (target - before))


@pytest.mark.parametrize(
    "command",
    [f"maze {NETWORK} --agent noisy --driver fused", f"{MAZE} --agent rainbow", TABLE, PENDULUM],
)
def test_explaining_changes_no_result(command):
    assert "Inside" not in run(f"{command} --out plain").out
    assert run(f"{command} --explain --out explained").out.count("Inside") == 1
    assert differences(Path("plain"), Path("explained")) == []


def test_a_very_short_or_finished_run_is_explained_too():
    assert "One gradient step" in run(f"{MAZE} --agent rainbow --steps 1 --explain --out a").out
    assert "One gradient step" in run("maze --resume a --explain").out
