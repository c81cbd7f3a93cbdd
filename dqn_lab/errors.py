"""Every expected failure ends a command with one line and its exit status."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agents.errors import BadSpace, BadStep, CheckpointError, Diverged, SettingError
from maze_env.grid import MazeError


class UsageError(ValueError):
    """Bad options or input."""


class RunFailed(RuntimeError):
    """A run began and could not go on."""


REFUSALS = (UsageError, SettingError, MazeError, BadSpace, CheckpointError)  # exit status 2
FAILURES = (RunFailed, BadStep, Diverged, OSError, MemoryError)  # exit status 1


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
        case UsageError() | RunFailed() | MazeError() | BadSpace() | CheckpointError() | Diverged():
            text = str(error)
        case _:
            text = f"{type(error).__name__}: {error}"
    return " ".join(text.split())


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
def one_line_errors() -> Iterator[None]:
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except REFUSALS as error:
        tell(f"error: {describe(error)}")
        sys.exit(2)
    except FAILURES as error:
        tell(f"error: {describe(error)}")
        sys.exit(1)
    except KeyboardInterrupt as interrupt:
        tell(": ".join(["interrupted", *interrupt.args]))
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
