"""What an entrant is told, and what it answers. This needs the standard library alone."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

EPSILON, LEARNING_RATE, GAMMA, TARGET_EVERY = 0.05, 1e-3, 0.99, 200
ALPHA, BETA, N_STEP, ATOMS, SUPPORT = 0.6, 0.4, 3, 51, (0.0, 100.0)
CASES = Path(__file__).parents[3] / "shared" / "cases"  # holds the module `envs`, if it exists


class Work(NamedTuple):
    """The defaults are the standard work."""

    env: str = "CartPole-v1"
    agent: str = "double"  # All but dqn are double too.
    width: int = 64  # of both hidden layers
    batch_size: int = 32
    learn_every: int = 1
    memory: int = 2000
    learn_start: int = 1000
    seeds: int = 1
    variant: str = ""  # which of its interfaces an entrant uses
    threads: int = 1
    envs: int = 1
    own_loss: bool = False

    @property
    def game(self) -> str:
        """MinAtar or ALE, whose papers' networks take the place of `width`."""
        return self.env.rpartition("/")[0]


def given_work() -> Work:
    return Work(*json.loads(sys.argv[1]))


# Takes that many steps, and returns the library's own counts of steps and updates so far.
Advance = Callable[[int], tuple[int, int]]


def serve(prepare: Callable[[Work], Advance]) -> None:
    """Prepare the work named on the command line. Then time a lap for each line of input."""
    answers, sys.stdout = sys.stdout, sys.stderr  # a library may print

    def answer(**values: float) -> None:
        print(json.dumps(values), file=answers, flush=True)

    sys.path.append(str(CASES))
    answer()  # the imports are done
    advance = prepare(given_work())
    steps, updates = advance(0)
    answer()
    for line in sys.stdin:
        steps_before, updates_before = steps, updates
        wall, cpu = time.perf_counter(), time.process_time()
        steps, updates = advance(int(line))
        answer(
            wall=time.perf_counter() - wall,
            cpu=time.process_time() - cpu,
            steps=steps - steps_before,
            updates=updates - updates_before,
        )
