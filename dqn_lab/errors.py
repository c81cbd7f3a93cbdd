"""The failures that are expected, and how each is put into one line."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agents.plumbing.errors import BadStep, Diverged, Failure, Refusal, SettingError
from maze_env.grid import MazeError


class UsageError(Refusal):
    """Bad options or input."""


class RunFailed(Failure, RuntimeError):
    """A run began and could not go on."""


REFUSALS = (Refusal, MazeError)  # exit status 2
FAILURES = (Failure, OSError, MemoryError)  # exit status 1


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def describe(error: BaseException) -> str:
    """The cause, on one line."""
    match error:
        case SettingError():
            text = f"{flag(error.name)} {error.problem}"
        case BadStep():
            text = f"the environment gave a bad step: {error}"
        case OSError() if error.strerror:
            text = f"{error.filename or 'cannot write'}: {error.strerror}"
        case MemoryError():
            text = "out of memory: try a smaller --memory or a smaller network"
        case Refusal() | MazeError() | Failure():
            text = str(error)
        case _:
            text = f"{type(error).__name__}: {error}"
    return " ".join(text.split())


def printable(text: str) -> str:
    """Bytes of a file name that are not UTF-8 cannot be drawn or saved, so they become \\xNN."""
    return os.fsencode(text).decode(errors="backslashreplace")


def quote(word: str, system: str = os.name) -> str:
    """`word` as the user's shell takes it. cmd.exe knows double quotes alone."""
    if system != "nt":
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w.:/\\-]+", word) else '"' + word.replace('"', '""') + '"'


def tell(message: str) -> None:
    """Progress and notices go to standard error, and results to standard output."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A file with missing or misshapen parts is refused, wherever in this block that shows."""
    try:
        yield
    except REFUSALS + FAILURES:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise UsageError(f"{path} is corrupt ({describe(error)})") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """The system's word on a full disk names no file, so this does."""
    try:
        yield
    except OSError as error:
        raise RunFailed(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def advice_to_resume(code_to_name: list[str], folder: Path) -> Iterator[None]:
    advice = "go on with " + " ".join(map(quote, [*code_to_name, "--resume", str(folder)]))
    try:
        yield
    except KeyboardInterrupt as interrupt:
        raise KeyboardInterrupt("; ".join([*interrupt.args, advice])) from None
    except Diverged:  # It would only diverge again.
        raise
    except FAILURES as error:
        raise RunFailed(f"{describe(error)}; once that is put right, {advice}") from error
