"""Settings that describe and check themselves. The commands' flags are made from them."""

import ast
import dataclasses
import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, NamedTuple

from agents.plumbing.errors import SettingError

MOST_STEPS = 2_000_000_000  # the fused loop counts in 32 bits


class Kind(NamedTuple):
    """The values that a setting takes."""

    wanted: str  # completes "must be ..."
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any]  # from text or a NumPy number to the plain Python value
    metavar: str
    repeats: bool = False  # whether its flag may be repeated, to add to a tuple or a dict

    def read(self, text: str) -> Any:
        with suppress(ValueError, ArithmeticError):
            if self.accepts(value := self.convert(text)):
                return value
        raise ValueError(f"must be {self.wanted}, not {text!r}")


SWITCH = Kind("true or false", lambda value: value in (True, False), bool, "")


def whole(low: int, high: int = MOST_STEPS) -> Kind:
    return Kind(
        f"a whole number from {low:,} to {high:,}",
        lambda value: isinstance(value, Integral) and low <= int(value) <= high,
        int,
        "N",
    )


def number(low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> Kind:
    """A finite number from `low`, or `above` it, up to `high`."""

    def accepts(value: Any) -> bool:
        is_number = isinstance(value, Real) and math.isfinite(value)
        return is_number and low <= value <= high and not (above and value == low)

    lower = "" if low == -math.inf else f" {'above' if above else 'from'} {low:g}"
    upper = "" if high == math.inf else f" up to {high:g}"
    return Kind(f"a number{lower}{upper}", accepts, float, "X")


def one_of(*names: str) -> Kind:
    return Kind(f"one of {', '.join(names)}", lambda value: value in names, str, "|".join(names))


def several(item: Kind, metavar: str, fewest: int, most: int) -> Kind:
    """A short list, typed with commas."""

    def accepts(value: Any) -> bool:
        is_list = isinstance(value, list | tuple)
        return is_list and fewest <= len(value) <= most and all(map(item.accepts, value))

    def convert(value: Any) -> tuple[Any, ...]:
        return tuple(map(item.convert, value.split(",") if isinstance(value, str) else value))

    count = most if fewest == most else f"{fewest} to {most}"
    return Kind(f"{metavar}: {count} values, each {item.wanted}", accepts, convert, metavar)


SHARE = number(0, 1)
RANGE = several(number(-1e30, 1e30), "MIN,MAX", 2, 2)
TEXT = Kind("text", lambda value: isinstance(value, str), str, "TEXT")
CODE = Kind(
    "module:name",
    lambda value: isinstance(value, str) and bool(re.fullmatch(r"[\w.]+:[\w.]+", value)),
    str,
    "MODULE:NAME",
)
DEVICE_NAME = re.compile(r"(?:/?device:|/)?(cpu|gpu|[a-z_]+(?=:))(?::(\d\d?))?", re.IGNORECASE)
DEVICE = Kind(
    "a TensorFlow device, such as GPU:0 or CPU:1",
    lambda value: isinstance(value, str) and bool(DEVICE_NAME.fullmatch(value)),
    lambda value: DEVICE_NAME.sub(lambda name: f"{name[1].upper()}:{int(name[2] or 0)}", value),
    "TYPE:N",
)
WORDS = {"true": True, "false": False}  # in any letter case


def read_arguments(given: str | dict[str, Any]) -> dict[str, Any]:
    """`KEY=VALUE`, where the value is a number, a truth value, a list or else text."""
    if isinstance(given, dict):
        return given
    key, text = given.split("=", 1)
    if text.strip().lower() in WORDS:
        return {key: WORDS[text.strip().lower()]}
    for read in (json.loads, ast.literal_eval):  # neither runs code
        try:
            return {key: json.loads(json.dumps(read(text)))}
        except ValueError, SyntaxError, TypeError:
            continue
    return {key: text}


ARGUMENTS = Kind(
    "KEY=VALUE",
    lambda value: isinstance(value, dict) and all(str(key).isidentifier() for key in value),
    read_arguments,
    "KEY=VALUE",
    repeats=True,
)


class Needs(NamedTuple):
    """What must be true of a run for a setting to have any effect."""

    what: str  # completes "needs ..."
    holds: Callable[[Mapping[str, Any]], Any]  # given all the run's settings


def setting(default: Any, kind: Kind, meaning: str, needs: Needs | None = None) -> Any:
    """A dataclass field. A default of None means that it follows from other settings."""
    metadata = {"kind": kind, "meaning": meaning, "needs": needs}
    return dataclasses.field(default=default, metadata=metadata)


def check_value(field: dataclasses.Field[Any], value: Any) -> Any:
    """`value` as a plain Python value, if it is of the field's kind."""
    kind = field.metadata["kind"]
    if value is None and field.default is None:
        return None
    if not kind.accepts(value):
        raise SettingError(field.name, f"must be {kind.wanted}, not {value!r}")
    return kind.convert(value)


@dataclasses.dataclass
class Checked:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            setattr(self, field.name, check_value(field, getattr(self, field.name)))
