"""Holding back Ctrl-C and SIGTERM, so that a run stops between steps, where saving is exact."""

import signal
import threading
from typing import Self


class Interrupts:
    """True once Ctrl-C or SIGTERM has come. A second Ctrl-C is not held back."""

    def __init__(self) -> None:
        self._signals: list[int] = []
        self._usual_handlers = {}
        if threading.current_thread() is threading.main_thread():  # no other may set handlers
            for number in (signal.SIGINT, signal.SIGTERM):
                self._usual_handlers[number] = signal.signal(number, self._note)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._usual_handlers.items():
            signal.signal(number, handler)

    def __bool__(self) -> bool:
        return bool(self._signals)

    def _note(self, number: int, frame: object) -> None:
        self._signals.append(number)
        if self._signals.count(signal.SIGINT) > 1:
            raise KeyboardInterrupt
