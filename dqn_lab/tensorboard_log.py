"""A run's curves and graph, for TensorBoard."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dqn_lab.logs import read_logs

MOST_POINTS = 200  # of the rows added at once; a table can end thousands of episodes a second


class TensorBoardLog:
    def __init__(self, run_folder: Path, agent: Any) -> None:
        """Begins anew from the CSV files, so that a resumed run shows no step twice."""
        from tensorboard.summary import Writer

        folder = run_folder / "tensorboard"
        for old in folder.glob("*/events.out.tfevents.*"):
            old.unlink()
        if hasattr(agent, "net"):
            from agents.tf1 import tf

            with tf.Graph().as_default():  # a FileWriter refuses to work in eager mode
                tf.summary.FileWriter(str(folder / "graph"), agent.net.graph).close()
        self._writer = Writer(str(folder / "curves"))
        for name, log in read_logs(run_folder).items():
            self.add(name, list(log.columns), log.to_numpy().tolist())

    def add(self, name: str, columns: list[str], rows: Sequence[Sequence[float]]) -> None:
        for row in rows[:: 1 + len(rows) // MOST_POINTS]:
            values = dict(zip(columns, row, strict=True))
            for column in values.keys() - {"step", "episode", "updates"}:
                self._writer.add_scalar(f"{name}/{column}", values[column], int(values["step"]))

    def close(self) -> None:
        self._writer.close()
