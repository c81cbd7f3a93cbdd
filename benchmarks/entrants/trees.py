"""Ways to draw slots by priority. A step draws a batch and gives it new priorities."""

from collections.abc import Callable

import numpy as np

from benchmarks.entrants.protocol import Advance, Work, serve
from sumtree import SumTree

Step = Callable[[np.ndarray], None]  # given the new priorities
rng = np.random.default_rng(0)


def sum_tree(first: np.ndarray, fan_out: int) -> Step:
    tree = SumTree(len(first), fan_out)
    tree.update(np.arange(len(first)), first)
    return lambda priorities: tree.update(tree.sample(len(priorities), rng), priorities)


def tianshou_tree(first: np.ndarray) -> Step:
    from tianshou.data import SegmentTree

    tree = SegmentTree(len(first))
    tree[np.arange(len(first))] = first

    def step(priorities: np.ndarray) -> None:
        tree[tree.get_prefix_sum_idx(rng.random(len(priorities)) * tree.reduce())] = priorities

    return step


def random_choice(held: np.ndarray) -> Step:
    def step(priorities: np.ndarray) -> None:
        held[np.random.choice(len(held), len(priorities), p=held / held.sum())] = priorities

    return step


MAKERS: dict[str, Callable[[np.ndarray], Step]] = {
    "fan-out 2": lambda first: sum_tree(first, 2),
    "fan-out 16": lambda first: sum_tree(first, 16),
    "tianshou": tianshou_tree,
    "choice": random_choice,
}


def prepare(work: Work) -> Advance:
    step = MAKERS[work.variant](rng.random(work.memory) + 0.01)
    batches = rng.random((64, work.batch_size)) + 0.01
    done = 0

    def advance(steps: int) -> tuple[int, int]:
        nonlocal done
        for _ in range(steps):
            step(batches[done % len(batches)])
            done += 1
        return done, done

    advance(1)
    return advance


if __name__ == "__main__":
    serve(prepare)
