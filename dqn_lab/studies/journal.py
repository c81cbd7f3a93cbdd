"""runs.jsonl: a line for each job that has ended, so that `--resume` repeats no finished run."""

import json
from collections import defaultdict
from pathlib import Path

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
        with self.path.open("r+b") as file:
            for number, line in enumerate(file, start=1):
                if not line.endswith(b"\n"):  # the process died while writing it
                    file.truncate(file.tell() - len(line))
                    break
                try:
                    entry = json.loads(line)
                    by_seed = {int(seed): outcome for seed, outcome in entry["seeds"].items()}
                    self.outcomes[entry["arm"]] |= by_seed
                except (ValueError, TypeError, KeyError, AttributeError):
                    raise UsageError(
                        f"{self.path}: line {number} is corrupt; delete it to repeat its runs"
                    ) from None
