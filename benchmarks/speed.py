"""Time the product and its peers side by side, and print Markdown tables."""

import argparse
import sys
import time
from pathlib import Path

from agents.threads import count_cores
from benchmarks.contests import CONTESTS, USUAL
from benchmarks.install_peers import DEFAULT_FOLDER
from benchmarks.laps import Bench, BenchmarkFailed
from benchmarks.report import Report, machine


def read_options() -> tuple[list[str], Bench]:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    names_help = f"of {', '.join(CONTESTS)} (all but the last three)"
    parser.add_argument("names", nargs="*", metavar="NAME", help=names_help)
    parser.add_argument("--peers", type=Path, default=DEFAULT_FOLDER, help="their folder (.peers)")
    parser.add_argument("--cores", type=int, default=count_cores(), help="to use at most (all)")
    parser.add_argument("--laps", type=int, default=5, help="for each entrant (5)")
    parser.add_argument(
        "--clock",
        choices=("wall", "cpu"),
        default="wall",
        help="for the laps; cpu, with --cores 1, suits a busy machine (wall)",
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(CONTESTS):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    if options.laps < 1 or not 1 <= options.cores <= count_cores():
        parser.error(f"--laps must be 1 or more, and --cores from 1 to {count_cores()}")
    names = options.names or [contest.__name__ for contest in USUAL]
    return names, Bench(options.peers, options.cores, options.laps, options.clock)


def main() -> None:
    names, bench = read_options()
    report, failed = Report(), False
    for name in names:
        began = time.perf_counter()
        try:
            CONTESTS[name](bench, report)
            print(f"{name}: {time.perf_counter() - began:.0f} s", file=sys.stderr)
        except BenchmarkFailed as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed = True
    print(f"{machine()}. Cores used: {bench.cores}. Laps by the {bench.clock} clock.\n")
    print(report.markdown())
    sys.exit(failed)


if __name__ == "__main__":
    main()
