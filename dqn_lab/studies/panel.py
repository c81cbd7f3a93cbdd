"""One panel of a study's figure, drawn from the table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dqn_lab.lazy import pd, plots
from dqn_lab.studies.results import EXACT, Results

REFERENCE: dict[str, Any] = {"color": "0.25", "linewidth": 1.2, "zorder": 3}


class Panel:
    def __init__(self, axes: Any, results: Results) -> None:
        self.axes, self.results = axes, results

    def label(self, title: str, x: str, y: str = "") -> None:
        self.axes.set(title=title, xlabel=x, ylabel=y)

    def bands(self, metric: str, methods: Iterable[str], marker: str = "") -> None:
        """A line for each method, in its interval."""
        rows = [self.results.rows(metric, method) for method in methods]
        plots.bands(self.axes, pd.concat(rows), marker)

    def each_seed(self, measure: str, arms: dict[str, str], x: np.ndarray) -> None:
        """A thin line for each run. `arms` are given by their labels."""
        for index, (label, arm) in enumerate(arms.items()):
            runs, style = self.results.samples(arm, measure, len(x)), plots.line_style(index)
            self.axes.plot([], [], label=label, **style)
            for run in runs:
                self.axes.plot(x, run, linewidth=0.8, alpha=0.7, **style)
        self.axes.legend()

    def lines(self, metric: str, labels: dict[str, str], shade: float = 0) -> None:
        """`labels` are by method. `shade` says how strongly each line's interval shows."""
        for index, (method, label) in enumerate(labels.items()):
            rows = self.results.rows(metric, method)
            marker = "o" if len(rows) == 1 else ""
            style = plots.line_style(index)
            self.axes.plot(rows["x"], rows["value"], marker=marker, label=label, **style)
            band = rows["x"], rows["low"], rows["high"]
            self.axes.fill_between(*band, color=style["color"], alpha=shade, lw=0)
        plots.shorten_ticks(self.axes)
        self.axes.legend()

    def dots(self, metric: str, labels: dict[str, str], lines: Sequence[str] = ()) -> None:
        """A row for each arm: its last value and interval, in its colour among `lines`."""
        texts = []
        for place, (arm, label) in enumerate(labels.items()):
            point, line = self.results.at(metric, arm), lines.index(arm) if lines else place
            colour = plots.line_style(line)["color"]
            self.axes.plot([point.low, point.high], [place, place], color=colour, linewidth=3)
            self.axes.plot(point.value, place, "o", color=colour, markersize=9)
            failed = self.results.seeds - len(self.results.runs[arm])
            texts.append(f"{label} ({failed} failed)" if failed else label)
        self.axes.set_yticks(range(len(texts)), texts, fontsize=11)
        self.axes.set_ylim(len(texts) - 0.5, -0.5)
        self.axes.grid(axis="x", color="0.9")

    def exact(self, metric: str, method: str = EXACT, label: str | None = EXACT) -> None:
        """Reference values as crosses, which leave our own points in view."""
        rows = self.results.rows(metric, method)
        self.axes.plot(rows["x"], rows["value"], "x", markersize=10, label=label, **REFERENCE)
        self.axes.legend()

    def level(self, value: float, label: str) -> None:
        self.axes.axhline(value, linestyle=":", label=label, **REFERENCE)
        self.axes.legend()

    def move_legend_below(self) -> None:
        """For labels too long to lie among the curves."""
        if legend := self.axes.get_legend():
            legend.remove()
        self.axes.figure.legend(loc="outside lower center", ncols=2, frameon=False)

    def log_scale(self, which: str, ticks: Sequence[float] = ()) -> None:
        plots.use_log_scale(self.axes, which)
        if ticks:
            self.axes.minorticks_off()
            self.axes.set(**{f"{which}ticks": ticks})
