"""Handling Ctrl-C and SIGTERM for the length of a block."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def noting_interrupts(hold_back: bool) -> Iterator[list[int]]:
    """Gives the signals that have come. A second Ctrl-C is never held back."""
    signals: list[int] = []

    def note(number: int, _: object) -> None:
        signals.append(number)
        if not hold_back or signals.count(signal.SIGINT) > 1:
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()  # No other may set handlers.
    with ExitStack() as undo:
        for number in (signal.SIGINT, signal.SIGTERM) * is_main:
            undo.callback(signal.signal, number, signal.signal(number, note))
        yield signals
