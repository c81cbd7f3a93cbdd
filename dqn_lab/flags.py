"""Command-line flags, made from the dataclasses of options and settings."""

import argparse
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Any, NoReturn

from agents.fields import SWITCH, Kind
from dqn_lab.errors import UsageError, flag

ALIASES = {"lr": ["--step-size"]}


class Parser(argparse.ArgumentParser):
    """Gives only the flags that were typed, and reports a bad one in one line."""

    def __init__(self, description: str | None) -> None:
        super().__init__(
            usage="%(prog)s [options]",
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        self._added: set[str] = set()

    def error(self, message: str) -> NoReturn:
        raise UsageError(message.removeprefix("argument "))

    def add_options(self, title: str, options_type: Any, skip: Collection[str] = ()) -> None:
        group = self.add_argument_group(title)
        for field in fields(options_type):
            if field.name in self._added or field.name in skip:
                continue
            self._added.add(field.name)
            kind, names = field.metadata["kind"], [flag(field.name), *ALIASES.get(field.name, [])]
            how: dict[str, Any] = {"type": reader(kind), "metavar": kind.metavar}
            if kind is SWITCH:
                how = {"action": argparse.BooleanOptionalAction}
            elif kind.metavar == "KEY=VALUE":
                how["action"] = _Merge
            meaning, needs = field.metadata["meaning"], field.metadata["needs"]
            meaning += f"; needs {needs.what}" if needs else ""
            group.add_argument(*names, help=meaning, **how)

    def read(self, arguments: list[str] | None = None) -> dict[str, Any]:
        """argparse takes the -10,10 of `--support -10,10` for a flag, so it is joined on."""
        joined: list[str] = []
        for word in sys.argv[1:] if arguments is None else arguments:
            if re.match(r"-[\d.]", word) and joined and re.fullmatch(r"--[\w-]+", joined[-1]):
                joined[-1] += f"={word}"
            else:
                joined.append(word)
        return vars(self.parse_args(joined))


class _Merge(argparse.Action):
    """Repeats of the flag add up to one dict."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, getattr(namespace, self.dest, {}) | values)


def reader(kind: Kind) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            if kind.accepts(value := kind.convert(text)):
                return value
        except (ValueError, ArithmeticError):
            pass
        raise argparse.ArgumentTypeError(f"must be {kind.wanted}, not {text!r}")

    return read
