"""Steady speed: each entrant is started once, and then they take turns at timed laps."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.entrants.protocol import Work
from benchmarks.install_peers import ROOT, python_of

LAP_SECONDS = 0.4
STEP_MULTIPLE = 16  # a lap holds whole rounds of updates, and as many steps for each seed


class BenchmarkFailed(Exception):
    pass


class Bench(NamedTuple):
    """The options of a whole benchmark run."""

    peers: Path
    cores: int
    laps: int
    clock: str  # wall or cpu

    def python(self, peer: str) -> str:
        if not peer:
            return sys.executable
        if not (path := python_of(peer, self.peers)).exists():
            raise BenchmarkFailed(f"{path} is missing: run python -m benchmarks.install_peers")
        return str(path)


class Entrant(NamedTuple):
    name: str
    module: str  # in benchmarks/entrants
    work: Work
    peer: str = ""  # whose Python runs it
    threaded: bool = False  # whether it is also tried on all cores


@dataclass
class Result:
    name: str
    cores: int
    rates: list[float] = field(default_factory=list)  # steps per second, lap by lap
    steps: int = 0
    updates: int = 0
    import_seconds: float = 0.0
    setup_seconds: float = 0.0  # building, compiling, and the steps up to the first update

    @property
    def rate(self) -> float:
        return median(self.rates)


class Runner:
    """An entrant's process. It sleeps between its laps."""

    def __init__(self, entrant: Entrant, cores: int, bench: Bench, stack: ExitStack) -> None:
        self.result, self.clock = Result(entrant.name, cores), bench.clock
        self.errors = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        work = json.dumps(entrant.work._replace(threads=cores))
        command = [bench.python(entrant.peer), "-m", f"benchmarks.entrants.{entrant.module}", work]
        began = time.perf_counter()
        with on_cores(cores):
            self.process = subprocess.Popen(
                command,
                cwd=ROOT,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.errors,
                text=True,
            )
        stack.enter_context(self.process)
        stack.callback(self.process.kill)
        self._read()
        self.result.import_seconds = time.perf_counter() - began
        self._read()
        self.result.setup_seconds = time.perf_counter() - began - self.result.import_seconds

        # Untimed laps warm it up, and find a length that takes about LAP_SECONDS.
        self.lap_steps = STEP_MULTIPLE
        while (seconds := self._run()[self.clock]) < LAP_SECONDS / 4:
            self.lap_steps *= 4
        self.lap_steps *= max(round(LAP_SECONDS / seconds), 1)

    def lap(self) -> None:
        answer = self._run()
        self.result.rates.append(answer["steps"] / answer[self.clock])
        self.result.steps += answer["steps"]
        self.result.updates += answer["updates"]

    def _run(self) -> dict[str, Any]:
        print(self.lap_steps, file=self.process.stdin, flush=True)
        return self._read()

    def _read(self) -> dict[str, Any]:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return json.loads(line)
        self.errors.seek(0)
        raise BenchmarkFailed(f"{self.result.name} stopped:\n{self.errors.read()}")


def race(entrants: list[Entrant], bench: Bench) -> list[Result]:
    """Each entrant's result, on the number of cores that suits it best."""
    with ExitStack() as stack:
        runners = start(entrants, bench, stack)
        for _ in range(bench.laps):
            for runner in runners:
                runner.lap()
    return best_of_each([runner.result for runner in runners])


def start(entrants: list[Entrant], bench: Bench, stack: ExitStack) -> list[Runner]:
    return [
        Runner(entrant, cores, bench, stack)
        for entrant in entrants
        for cores in sorted({1, bench.cores if entrant.threaded else 1})
    ]


def best_of_each(results: list[Result]) -> list[Result]:
    """The fastest result under each name, once it is clear that all did the same work."""
    shares = {result.name: round(result.updates / result.steps, 2) for result in results}
    if len(set(shares.values())) > 1:
        raise BenchmarkFailed(f"the updates per step differ: {shares}")
    return [max((r for r in results if r.name == name), key=lambda r: r.rate) for name in shares]


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Processes that are started within keep to `count` cores. Only Linux offers this."""
    if sys.platform != "linux":
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
