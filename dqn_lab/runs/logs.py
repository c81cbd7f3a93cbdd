"""A run's three CSV files. They only grow, and a resumed run cuts them back to its checkpoint."""

import math
import os
from collections.abc import Iterable, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from dqn_lab.errors import UsageError, reading, writing
from dqn_lab.lazy import pd
from dqn_lab.runs.folder import RunFolder


class Logs:
    def __init__(self, folder: Path, score_names: Sequence[str]) -> None:
        self.folder = folder
        self.columns = {
            "episodes": ["episode", "step", "return", "length"],
            "losses": ["step", "updates", "loss"],
            "evaluations": ["step", *score_names],
        }
        self.paths = {name: folder / f"{name}.csv" for name in self.columns}
        self.rows = dict.fromkeys(self.columns, 0)

    def append(self, name: str, rows: Sequence[Sequence[float]]) -> None:
        path = self.paths[name]
        if rows or not path.exists():
            with writing(path), path.open("ab") as file:
                file.write(self._text(name, rows, with_header=file.tell() == 0).encode())
            self.rows[name] += len(rows)

    def _text(self, name: str, rows: Iterable[Sequence[float]], with_header: bool) -> str:
        header, pattern = (
            ",".join(self.columns[name]),
            ",".join(["%.12g"] * len(self.columns[name])),
        )
        lines = [header] * with_header + [pattern % tuple(row) for row in rows]
        return "".join([f"{line}\n" for line in lines])

    def sync(self) -> None:
        """A checkpoint must not count rows that are not yet on disk."""
        for name, path in self.paths.items():
            if self.rows[name]:
                with writing(path), path.open("ab") as file:
                    os.fsync(file.fileno())

    def cut_back(self, last_step: int, fewest_rows: dict[str, int]) -> None:
        """Keep the rows up to a checkpoint, and write them in our own form again."""
        logs = self.read(last_step)
        for name, path in self.paths.items():
            self.rows[name] = len(logs.get(name, ()))
            if self.rows[name] < fewest_rows[name]:
                raise UsageError(f"{path} is missing or shorter than at the checkpoint")
            if name in logs and (extra := logs[name].columns.difference(self.columns[name])).size:
                raise UsageError(f"{path} has a column of your own, {extra[0]!r}: move it out")
        for name, path in self.paths.items():
            if path.exists():
                rows = logs[name].to_numpy(float).tolist() if name in logs else []
                RunFolder(self.folder).write_text(path.name, self._text(name, rows, True))

    def read(self, last_step: float = math.inf) -> dict[str, Any]:
        """The logs that have rows. A killed run's may go on past its checkpoint's `last_step`."""
        logs = {name: self._read(name) for name, path in self.paths.items() if path.exists()}
        kept = {name: log[log["step"] <= last_step] for name, log in logs.items()}
        return {name: log for name, log in kept.items() if len(log)}

    def _read(self, name: str) -> Any:
        """As we wrote it, or as a spreadsheet, an editor or pandas has saved it since."""
        path, columns = self.paths[name], self.columns[name]
        with reading(path):
            text = path.read_text("utf-8-sig")
            header = text.lstrip().partition("\n")[0]
            if ",".join(columns).startswith(text):  # a kill came before the first row
                return pd.DataFrame(columns=columns)
            separator = max(",;\t", key=header.count)
            text = text if separator == "," else text.replace(",", ".")
            log = pd.read_csv(StringIO(text), sep=separator, index_col=False).dropna(how="all")
        log = log.rename(columns=lambda name: name.strip().lower()).filter(
            regex=r"^(?!unnamed)"
        )  # pandas's own index
        for column in columns:
            if column not in log:
                raise UsageError(f"{path} has no column {column!r}")
        log[columns] = log[columns].apply(pd.to_numeric, errors="coerce")
        gaps = log[columns].isna().any(axis=1)
        if gaps.iloc[-1:].any() and not text.endswith("\n"):  # a kill came in mid-row
            log, gaps = log.iloc[:-1], gaps.iloc[:-1]
        if gaps.any():
            raise UsageError(f"{path}: line {gaps.idxmax() + 2} lacks a number")
        log = log[columns + [column for column in log if column not in columns]]
        return log.drop_duplicates().sort_values("step", kind="stable", ignore_index=True)
