"""Every expected failure ends a command with one line and its exit status."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dqn_lab.errors import FAILURES, REFUSALS, describe, tell
from dqn_lab.runs.interrupts import noting_interrupts


@contextmanager
def one_line_errors() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with noting_interrupts(hold_back=False) as signals:
            yield
    except (Exception, KeyboardInterrupt) as error:
        # A library that is interrupted while it loads may raise an error of its own instead.
        if signals or isinstance(error, KeyboardInterrupt):
            details = error.args if isinstance(error, KeyboardInterrupt) else ()
            tell(": ".join(["interrupted", *details]))
            sys.exit(130)
        if not isinstance(error, REFUSALS + FAILURES):
            raise
        tell(f"error: {describe(error)}")
        sys.exit(2 if isinstance(error, REFUSALS) else 1)
