"""A run's three CSV files. They only grow, and a resumed run cuts them back to its checkpoint."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from dqn_lab.errors import UsageError, reading, writing

if TYPE_CHECKING:
    from pandas import DataFrame

NAMES = ("episodes", "losses", "evaluations")


class Logs:
    def __init__(self, folder: Path, sizes: dict[str, int]) -> None:
        """`sizes` are the files' lengths in bytes at the checkpoint."""
        self.paths = {name: folder / f"{name}.csv" for name in NAMES}
        self.sizes = dict.fromkeys(NAMES, 0) | sizes

    def cut_back(self) -> None:
        lengths = {name: path.stat().st_size for name, path in self.paths.items() if path.exists()}
        for name, path in self.paths.items():
            if lengths.get(name, 0) < self.sizes[name]:
                raise UsageError(f"{path} is missing or shorter than at the checkpoint")
        for name in lengths:
            os.truncate(self.paths[name], self.sizes[name])

    def append(self, name: str, columns: Sequence[str], rows: Iterable[Sequence[float]]) -> None:
        header = "" if self.sizes[name] else ",".join(columns) + "\n"
        pattern = ",".join(["%.12g"] * len(columns)) + "\n"
        if text := header + "".join([pattern % tuple(row) for row in rows]):
            with writing(self.paths[name]), self.paths[name].open("ab") as file:
                file.write(text.encode())
            self.sizes[name] += len(text)

    def sync(self) -> None:
        """A checkpoint must not point at rows that are not yet on disk."""
        for name, path in self.paths.items():
            if self.sizes[name]:
                with writing(path), path.open("ab") as file:
                    os.fsync(file.fileno())


def read_logs(folder: Path, last_step: float = math.inf) -> dict[str, DataFrame]:
    """The logs that have rows. A killed run's may go on past its checkpoint's `last_step`."""
    import pandas as pd

    logs = {}
    for name in NAMES:
        path = folder / f"{name}.csv"
        text = path.read_bytes() if path.exists() else b""
        if whole_lines := text[: text.rfind(b"\n") + 1]:
            with reading(path):
                log = pd.read_csv(BytesIO(whole_lines)).apply(pd.to_numeric)
                logs[name] = log[log["step"] <= last_step]
    return {name: log for name, log in logs.items() if len(log)}
