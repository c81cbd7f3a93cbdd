"""The look of every picture, and the panels that several reports share. No display is used."""

import textwrap
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.image import AxesImage
from matplotlib.rcsetup import cycler
from matplotlib.ticker import EngFormatter, NullFormatter
from PIL import Image

# Okabe and Ito's colours, safe for colour-blind readers. Lines differ in their dashes too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":")
MOST_POINTS = 4000  # on one curve
SMALLEST_GIF = 320  # pixels
TITLE_LETTERS_PER_INCH = 8.8
# Matplotlib's own font has no Chinese, Japanese or Korean. Each system has some of these.
CJK_FONTS = {
    "Microsoft YaHei", "Malgun Gothic", "PingFang SC", "Hiragino Sans", "Arial Unicode MS",
    "Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei",
}  # fmt: skip

mpl.rcParams.update(
    {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "font.family": ["DejaVu Sans", *sorted(CJK_FONTS & set(fontManager.get_font_names()))],
        "font.size": 13,
        "legend.fontsize": 11,
        "lines.linewidth": 2,
        "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
        "svg.fonttype": "none",
        "text.parse_math": False,  # a $ in a user's file name stays a $
    }
)


def panels(title: str, rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(max(5.4 * columns, 9), 4.4 * rows + 0.6), layout="constrained")
    # Matplotlib's own wrapping would read a pair of $ as a formula.
    width = int(figure.get_figwidth() * TITLE_LETTERS_PER_INCH)
    figure.suptitle("\n".join(textwrap.fill(line, width) for line in title.splitlines()))
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(path, dpi=100)


def save_gif(frames: Iterable[np.ndarray], folder: Path, seconds_each: float) -> None:
    images = [_as_picture(frame).quantize(64, Image.Quantize.FASTOCTREE) for frame in frames]
    write_gif(images, folder / "policy.gif", [seconds_each] * len(images))


def _as_picture(frame: np.ndarray) -> Image.Image:
    """Floats go from 0 to 1, unless they go higher. A tiny frame is enlarged."""
    if frame.dtype.kind in "fb" and frame.max() <= 1:
        frame = 255 * frame
    image = Image.fromarray(frame.clip(0, 255).astype(np.uint8)).convert("RGB")
    times = max(SMALLEST_GIF // max(image.size), 1)
    return image.resize((times * image.width, times * image.height), Image.Resampling.NEAREST)


def write_gif(images: list[Image.Image], path: Path, seconds: list[float]) -> None:
    """The last frame stays for a second."""
    durations = [max(20, round(1000 * each)) for each in seconds[:-1]] + [1000]
    how = {"append_images": images[1:], "duration": durations, "loop": 0, "optimize": False}
    images[0].save(path, "GIF", save_all=True, **how)


def moving_average(values: Any, window: int) -> np.ndarray:
    """Centred. Near the ends the window shrinks on both sides, down to one value."""
    places = np.arange(len(values))
    reach = np.minimum(window // 2, np.minimum(places, places[::-1]))
    sums = np.concatenate([[0], np.cumsum(values)])
    return (sums[places + reach + 1] - sums[places - reach]) / (2 * reach + 1)


def returns(
    axes: Axes, logs: dict[str, pd.DataFrame], x: str = "step", shrinking: bool = False
) -> None:
    """Each training episode's return, with a moving average.

    `shrinking` gives the classic plot: a window of 5 that shrinks at both ends.
    """
    _label(axes, "Return while training", x, "return of an episode")
    if "episodes" not in logs:
        return _say(axes, "no episode has ended")
    log = logs["episodes"]
    window = 5 if shrinking else max(5, len(log) // 40 | 1)
    shown = slice(None, None, -(-len(log) // MOST_POINTS) if len(log) > 2 * MOST_POINTS else 1)
    places = log[x][shown]
    axes.plot(places, log["return"][shown], ".", color="0.75", markersize=3, label="episodes")
    smooth = moving_average(log["return"].to_numpy(), window)
    if not shrinking:
        smooth[: window // 2] = smooth[-(window // 2) :] = np.nan  # These have fewer episodes
    width = 1 if window < len(log) / 200 else 2
    axes.plot(places, smooth[shown], linewidth=width, label=f"average of {window:,}")
    axes.legend(loc="best")


def loss(axes: Axes, logs: dict[str, pd.DataFrame]) -> None:
    _label(axes, "Loss", "step", "mean loss of an update")
    if "losses" not in logs:
        return _say(axes, "no update was logged")
    log = logs["losses"]
    axes.plot(log["step"], log["loss"])
    if log["loss"].max() > 20 * log["loss"].min() > 0:
        use_log_scale(axes, "y")


def evaluations(
    axes: Axes, logs: dict[str, pd.DataFrame], title: str, unit: str, labels: dict[str, str]
) -> None:
    """Columns of evaluations.csv over time."""
    _label(axes, title, "step", unit)
    if "evaluations" not in logs:
        return _say(axes, "no evaluation along the way")
    log = logs["evaluations"]
    for (column, label), dashes in zip(labels.items(), DASHES, strict=False):
        marker = "o" if dashes == "-" else ""
        axes.plot(log["step"], log[column], dashes, marker=marker, markersize=4, label=label)
    if len(labels) > 1:
        axes.legend()


def has_distributions(agent: Any) -> bool:
    return any(getattr(agent.settings, name, False) for name in ("distributional", "quantile"))


def distributions(axes: Axes, agent: Any, observation: Any, action_names: Iterable[str]) -> None:
    """A distributional agent's returns for each action in one state."""
    if agent.settings.quantile:
        return _quantiles(axes, agent.quantiles([observation])[0], action_names)
    atoms, (probabilities,) = agent.distributions([observation])
    for index, (name, chances) in enumerate(zip(action_names, probabilities, strict=True)):
        axes.step(atoms, chances, where="mid", label=name, **line_style(index))
    axes.set(
        title="Return distributions at the start", xlabel="discounted return", ylabel="probability"
    )
    held = np.flatnonzero(probabilities.max(axis=0) > probabilities.max() / 100)
    axes.set_xlim(atoms[max(held[0] - 2, 0)], atoms[min(held[-1] + 2, len(atoms) - 1)])
    axes.set_ylim(bottom=0)
    if len(probabilities) <= 12:
        axes.legend(title="action")


def _quantiles(axes: Axes, quantiles: np.ndarray, action_names: Iterable[str]) -> None:
    from agents.quantile import levels  # It imports TensorFlow, which a table's report does not.

    for index, (name, returns) in enumerate(zip(action_names, quantiles, strict=True)):
        axes.plot(levels(len(returns)), returns, label=name, **line_style(index))
    axes.set(title="Return quantiles at the start", xlabel="level τ", ylabel="discounted return")
    if len(quantiles) <= 12:
        axes.legend(title="action")


def bands(axes: Axes, table: pd.DataFrame, marker: str = "") -> None:
    """One line with its interval for each method of a table with `method,x,value,low,high`."""
    for index, (method, rows) in enumerate(table.groupby("method", sort=False)):
        x, style = rows["x"], line_style(index)
        axes.plot(x, rows["value"], label=method, marker=marker or "o" * (len(x) == 1), **style)
        axes.fill_between(x, rows["low"], rows["high"], color=style["color"], alpha=0.2, lw=0)
    if table["x"].max() >= 10_000:
        shorten_ticks(axes)
    axes.legend()


def use_log_scale(axes: Axes, which: str) -> None:
    """With plain numbers on the ticks, since formula text is switched off."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def colour_map(axes: Axes, values: np.ndarray, label: str, **how: Any) -> AxesImage:
    image = axes.imshow(values, **how)
    axes.figure.colorbar(image, ax=axes, label=label, shrink=0.85)
    return image


def around_zero(reach: float) -> dict[str, Any]:
    return {"cmap": "PuOr_r", "vmin": -reach, "vmax": reach}


def shorten_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set(title=title, xlabel=x, ylabel=y)
    shorten_ticks(axes)


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", color="0.4", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
