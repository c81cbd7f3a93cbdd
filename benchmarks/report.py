"""The benchmark's figures, as Markdown tables."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.laps import Result

HEADS = {
    "ratios": ["work", "ours", "against", "theirs", "ratio"],
    "entrants": ["entrant", "cores", "steps/s", "updates a step", "import, s", "set-up, s"],
    "commands": ["command", "seconds", "peak memory, MB"],
}


class Report:
    def __init__(self) -> None:
        self.tables: dict[str, list[list[str]]] = {name: [] for name in HEADS}

    def compare_rates(self, work: str, ours: Result, theirs: Result) -> None:
        figures = [spread(result.rates, "/s") for result in (ours, theirs)]
        self.compare(work, figures, theirs.name, ours.rate / theirs.rate)

    def compare(self, work: str, figures: list[str], against: str, ratio: float) -> None:
        self.tables["ratios"].append([work, figures[0], against, figures[1], f"{number(ratio)}×"])

    def alone(self, work: str, seconds: list[float]) -> None:
        self.tables["ratios"].append([work, spread(seconds, " s"), "", "", ""])

    def entrant(self, contest: str, result: Result) -> None:
        self.tables["entrants"].append(
            [
                f"{contest}: {result.name}",
                str(result.cores),
                spread(result.rates),
                f"{result.updates / result.steps:.2f}",
                f"{result.import_seconds:.1f}" if result.import_seconds else "in set-up",
                f"{result.setup_seconds:.1f}",
            ]
        )

    def command(self, command: str, seconds: float, megabytes: float) -> None:
        self.tables["commands"].append([f"`{command}`", f"{seconds:.1f}", f"{megabytes:,.0f}"])

    def markdown(self) -> str:
        return "\n\n".join(table(HEADS[name], rows) for name, rows in self.tables.items() if rows)


def table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def spread(values: list[float], unit: str = "") -> str:
    """The median, then the lowest and the highest."""
    return f"{number(median(values))}{unit} ({number(min(values))}–{number(max(values))})"


def number(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


def machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return (
        f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores, "
        f"{platform.system()}, Python {platform.python_version()}, "
        f"TensorFlow {version('tensorflow')}, NumPy {version('numpy')}"
    )
