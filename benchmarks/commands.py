"""Timing a whole command, from its start to its exit."""

import csv
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.install_peers import ROOT
from benchmarks.laps import BenchmarkFailed, on_cores

OUT = "OUT"  # in a command, stands for a new folder
PEAK_UNITS_PER_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Timed(NamedTuple):
    seconds: float
    megabytes: float  # the most memory that one of its processes held
    summaries: list[dict[str, Any]]  # of each seed, or of the one run
    best_score: float  # among the evaluations along the way


def time_command(python: str, arguments: str, cores: int, status: int = 0) -> Timed:
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile("w+") as output:
        words = [word.replace(OUT, name) for word in arguments.split()]
        began = time.perf_counter()
        with on_cores(cores):
            process = subprocess.Popen([python, *words], cwd=ROOT, stdout=output, stderr=output)
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(ending)
        if process.returncode != status:
            output.seek(0)
            raise BenchmarkFailed(f"{arguments} stopped:\n{output.read()[-2000:]}")

        folder = Path(name)
        paths = [*folder.glob("seed-*/summary.json")] or folder.glob("summary.json")
        summaries = [json.loads(path.read_text()) for path in paths]
        return Timed(
            seconds, usage.ru_maxrss / PEAK_UNITS_PER_MEGABYTE, summaries, _best_score(folder)
        )


def _best_score(folder: Path) -> float:
    path = folder / "evaluations.csv"
    rows = csv.DictReader(path.read_text().splitlines() if path.exists() else [])
    return max((float(row.get("greedy_return") or "-inf") for row in rows), default=-math.inf)
