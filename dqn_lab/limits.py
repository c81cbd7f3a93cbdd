"""The sizes that are refused, before a folder is made or TensorFlow is imported."""

from dataclasses import asdict
from itertools import pairwise

from agents.errors import SettingError
from agents.replay import Replay
from agents.settings import Settings
from agents.spaces import Coding
from agents.tabular_settings import MOST_ENTRIES, TabularSettings
from dqn_lab.errors import UsageError

LARGEST_NUMBER = 1e30  # the graph computes in float32
MOST_WEIGHTS = 50_000_000  # in one net
MOST_BATCH_VALUES = 250_000_000  # in one tensor of an update


def refuse_if_too_large(settings: Settings | TabularSettings, coding: Coding) -> None:
    for name, value in asdict(settings).items():
        if isinstance(value, float) and abs(value) > LARGEST_NUMBER:
            raise SettingError(name, f"of {value:g} is past the limit of {LARGEST_NUMBER:g}")

    inputs = coding.states or coding.inputs
    if isinstance(settings, TabularSettings):
        return _limit("the table", inputs * coding.actions, MOST_ENTRIES, "entries")
    atoms = settings.atoms if settings.distributional else 1
    widths = (*settings.hidden, coding.actions * atoms)
    weights = sum(rows * columns for rows, columns in pairwise((inputs, *widths)))
    _limit("the network (--hidden)", weights, MOST_WEIGHTS, "weights")
    batch_values = settings.batch_size * max(coding.inputs, atoms**2, *widths)
    _limit("an update (--batch-size)", batch_values, MOST_BATCH_VALUES, "values")
    Replay(settings, coding.inputs, coding.actions)  # has a limit of its own


def _limit(what: str, count: int, most: int, unit: str) -> None:
    if count > most:
        raise UsageError(f"{what} would hold {count:,} {unit}, past the limit of {most:,}")
