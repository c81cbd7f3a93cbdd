"""Command-line flags, made from the dataclasses of options and settings."""

import argparse
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from agents.plumbing.fields import SWITCH, Kind
from agents.threads import use_one_thread
from dqn_lab.errors import UsageError, flag
from dqn_lab.runs.command import SEEDS, Command
from dqn_lab.runs.options import RunOptions
from dqn_lab.tasks.task import Task, names_of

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
        add = self.add_argument
        add("--out", type=Path, metavar="DIR", help="the folder (a new one under runs/)")
        add("--resume", type=Path, metavar="DIR", help="go on with what was saved in DIR")
        add("--scheduler", metavar="ADDRESS", help="send the runs of many seeds to a Dask cluster")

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
            elif kind.repeats:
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
    """Repeats of the flag add up to one dict or tuple."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest, type(values)())
        setattr(
            namespace, self.dest, earlier | values if isinstance(values, dict) else earlier + values
        )


def reader(kind: Kind) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            return kind.read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read


def make_parser(about: str | None, task_type: type[Task]) -> Parser:
    parser = Parser(about)
    add = parser.add_argument
    add("--evaluate", type=Path, metavar="DIR", help="score and draw a saved run, in a new folder")
    add("--seeds", type=reader(SEEDS), metavar="N", help="train N seeds, on all cores")
    add("--explain", action="store_true", help="also print one update, number by number")
    if task_type.can_export:
        add("--export", type=Path, metavar="FILE.onnx", help="also write the policy as ONNX")
    for name, meaning in task_type.own_jobs.items():
        add(flag(name), action="store_true", help=meaning)
    if "env_id" in names_of(task_type.options_type):
        parser.usage = "%(prog)s ENV_ID [options]"
        add("env_id", nargs="?", metavar="ENV_ID", help="such as CartPole-v1")
    parser.add_options("the run", RunOptions, skip=task_type.rules.keys() & {"steps"})
    parser.add_options("the task", task_type.options_type, skip=["env_id"])
    for title, settings_type in zip(("learning", "tables"), task_type.settings_types, strict=False):
        parser.add_options(title, settings_type)
    return parser


def read_command[T: Task](
    about: str | None, task_type: type[T], arguments: list[str] | None
) -> Command[T]:
    use_one_thread()
    flags = make_parser(about, task_type).read(arguments)
    jobs = {name: flags.pop(name) for name in flags.keys() & names_of(Command)}
    return Command(task_type, flags, **jobs)
