"""The sum tree, against a naive version and against the faults that such trees often have."""

import doctest
import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sumtree
from sumtree import SumTree

each_fan_out = pytest.mark.parametrize("fan_out", [2, 3, 16])


def tree_of(priorities, fan_out=2, capacity=None):
    tree = SumTree(capacity or len(priorities), fan_out)
    tree.update(range(len(priorities)), priorities)
    return tree


def test_the_docstrings_example():
    failed, attempted = doctest.testmod(sumtree)
    assert failed == 0 < attempted


def test_a_copy_works_alone(tmp_path, fresh_python):
    shutil.copy(sumtree.__file__, tmp_path)
    code = """
import sys, sumtree
tree = sumtree.SumTree(capacity=8)
tree.update([0, 1, 2, 3], [3, 10, 12, 4])
others = {"agents", "maze_env", "dqn_lab", "tensorflow", "numba", "scipy"} & set(sys.modules)
print(tree.total, tree.find([24.0]), others, sumtree.__file__)
"""
    assert fresh_python(code, tmp_path) == f"29.0 [2] set() {tmp_path / 'sumtree.py'}"


@given(st.integers(1, 300), st.integers(2, 40), st.data())
def test_any_fan_out_finds_what_a_plain_list_does(capacity, fan_out, data):
    """Whole priorities add up exactly, so even masses on a boundary have one right slot."""
    tree, plain = tree_of([1], fan_out, capacity), [1] + [0] * (capacity - 1)
    writes = st.lists(st.tuples(st.integers(0, capacity - 1), st.integers(0, 9)), min_size=1)
    for batch in data.draw(st.lists(writes, min_size=1, max_size=4)):
        tree.update(*zip(*batch, strict=True))
        for slot, priority in batch:
            plain[slot] = priority
        owners = [slot for slot, priority in enumerate(plain) for _ in range(2 * priority)]
        assert tree.total == sum(plain)
        if owners:
            assert tree.find(np.arange(len(owners)) / 2).tolist() == owners


@each_fan_out
def test_sampling_is_proportional_and_stratified(fan_out):
    tree, rng = tree_of([3, 10, 0, 12, 4], fan_out), np.random.default_rng(0)
    assert np.bincount(tree.sample(29, rng)).tolist() == [3, 10, 0, 12, 4]
    singles = np.concatenate([tree.sample(1, rng) for _ in range(3000)])
    assert np.bincount(singles) / 3000 == pytest.approx(np.array([3, 10, 0, 12, 4]) / 29, abs=0.04)


@each_fan_out
def test_fault_01_no_empty_leaf_at_either_end(fan_out):
    tree = tree_of([0, 0, 0.1, 0.2, 0, 0.3], fan_out, capacity=100)
    assert tree.find([0, tree.total]).tolist() == [2, 5]


@given(st.lists(st.just(0.0) | st.floats(1e-12, 1e12), min_size=1).filter(any), st.integers(2, 17))
def test_fault_01_no_empty_leaf_on_any_rounded_boundary(priorities, fan_out):
    tree, bounds = tree_of(priorities, fan_out, capacity=200), np.cumsum(priorities)
    masses = np.concatenate([bounds, np.nextafter(bounds, 0), np.nextafter(bounds, np.inf)])
    assert all(priorities[slot] > 0 for slot in tree.find(masses))


@each_fan_out
def test_fault_02_the_total_does_not_drift_and_the_last_write_wins(fan_out):
    tree, plain, rng = SumTree(1000, fan_out), {}, np.random.default_rng(0)
    for _ in range(1000):
        slots, priorities = rng.integers(1000, size=1000), 10 ** rng.uniform(-6, 6, 1000)
        tree.update(slots, priorities)
        plain.update(zip(slots.tolist(), priorities.tolist(), strict=True))
    assert tree.priorities(np.arange(1000)).tolist() == [plain[slot] for slot in range(1000)]
    assert tree.total == pytest.approx(math.fsum(plain.values()), rel=1e-13)
    tree.update(range(1000), 1e-6)  # whatever rounding had piled up would now dwarf the total
    assert tree.total == pytest.approx(1e-3, rel=1e-13, abs=0)


@each_fan_out
def test_fault_03_slots_keep_their_order_at_any_capacity(fan_out):
    assert tree_of([1, 1, 1], fan_out).find([0.5, 1.5, 2.5]).tolist() == [0, 1, 2]


@pytest.mark.parametrize("bad", [np.nan, -1e-9, np.inf, 1e308])
def test_fault_07_a_bad_priority_changes_nothing(bad):
    tree = tree_of([1, 2, 3])
    with pytest.raises(ValueError, match="priorities must be"):
        tree.update([0, 1], [5, bad])
    assert (tree.total, tree.priorities(np.arange(3)).tolist()) == (6, [1, 2, 3])


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda tree: tree.update([3], [1]), "slots must be"),
        (lambda tree: tree.update([-1], [1]), "slots must be"),
        (lambda tree: tree.update([0.5], [1]), "slots must be"),
        (lambda tree: tree.update([0, 1, 2], [1, 2]), "3 slots but 2 priorities"),
        (lambda tree: tree.find([6.1]), "between 0 and the total"),
        (lambda tree: tree.find([np.nan]), "between 0 and the total"),
        (lambda tree: tree.sample(0, np.random.default_rng(0)), "1 or more"),
        (lambda _: SumTree(4).find([0]), "empty"),
        (lambda _: SumTree(0), "capacity"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises((ValueError, IndexError), match=message):
        misuse(tree_of([1, 2, 3]))
