"""runs.jsonl: a line for each job that has ended, so that `--resume` repeats no finished run."""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from dqn_lab.errors import UsageError
from dqn_lab.studies.study import Measures

Outcomes = dict[int, Measures | str]  # by seed; a text is the cause of a failure


class Journal:
    """A later line overrides an earlier one, as when a failed run is tried again."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "runs.jsonl"
        self.outcomes: dict[str, Outcomes] = defaultdict(dict)  # by arm
        if self.path.exists():
            self._read()

    def add(self, arm: str, outcomes: Outcomes) -> None:
        entry = {"arm": arm, "seeds": outcomes}
        line = json.dumps(entry, separators=(",", ":"), default=np.ndarray.tolist)
        with self.path.open("ab") as file:
            file.write(f"{line}\n".encode())
        self.outcomes[arm] |= outcomes

    def finished(self, arm: str) -> dict[int, Measures]:
        """In the order of their seeds, whatever order they ended in."""
        in_order = sorted(self.outcomes[arm].items())
        return {seed: outcome for seed, outcome in in_order if not isinstance(outcome, str)}

    def failed(self, arm: str) -> dict[int, str]:
        in_order = sorted(self.outcomes[arm].items())
        return {seed: outcome for seed, outcome in in_order if isinstance(outcome, str)}

    def _read(self) -> None:
        data = self.path.read_bytes()
        lines = data.splitlines(keepends=True)
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip():
                    self._take(json.loads(line))
            except (ValueError, TypeError, KeyError, AttributeError) as error:
                if line.endswith(b"\n") or not isinstance(error, json.JSONDecodeError):
                    raise UsageError(
                        f"{self.path}: line {number} is corrupt; delete it to repeat its runs"
                    ) from None
                return os.truncate(self.path, len(data) - len(line))  # a kill came in mid-line
        if data and not data.endswith(b"\n"):
            with self.path.open("ab") as file:
                file.write(b"\n")

    def _take(self, entry: dict[str, Any]) -> None:
        for seed, outcome in entry["seeds"].items():
            measures = () if isinstance(outcome, str) else outcome.values()
            if not all(np.size(v) and np.isfinite(np.asarray(v, float)).all() for v in measures):
                raise ValueError
            self.outcomes[entry["arm"]][int(seed)] = outcome
