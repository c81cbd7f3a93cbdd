"""A run's curves and graph, for TensorBoard. Writing them needs no TensorFlow."""

import re
import time
from collections.abc import Iterable, Sequence
from typing import Any

from dqn_lab.errors import writing
from dqn_lab.runs.logs import Logs

MOST_POINTS = 200  # of the rows added at once; a table can end thousands of episodes a second
SCOPES = ("eval_net", "target_net", "q_target", "train")


class TensorBoardLog:
    def __init__(self, logs: Logs, agent: Any) -> None:
        """Begins anew from the CSV files, so that a resumed run shows no step twice."""
        self.columns, folder = logs.columns, logs.folder / "tensorboard"
        folder.mkdir(exist_ok=True)
        for old in folder.glob("events.out.tfevents.*"):
            old.unlink()
        self.path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._write([{"file_version": "brain.Event:2"}])
        if hasattr(agent, "net"):
            self._write([{"graph_def": tidy_graph(agent.net).SerializeToString()}])
        for name, log in logs.read().items():
            self.add(name, log.to_numpy().tolist())

    def add(self, name: str, rows: Sequence[Sequence[float]]) -> None:
        columns = self.columns[name]

        def event(row: Sequence[float]) -> dict[str, Any]:
            scalars = [
                {"tag": f"{name}/{column}", "simple_value": value}
                for column, value in zip(columns, row, strict=True)
                if column not in ("step", "episode", "updates")
            ]
            return {"step": int(row[columns.index("step")]), "summary": {"value": scalars}}

        self._write(map(event, rows[:: 1 + len(rows) // MOST_POINTS]))

    def _write(self, events: Iterable[dict[str, Any]]) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        with writing(self.path), self.path.open("ab") as file:
            for event in events:
                RecordWriter(file).write(Event(wall_time=time.time(), **event).SerializeToString())


def tidy_graph(net: Any) -> Any:
    """The ops of one update and of the target copy, each inside a box that TensorBoard draws."""
    in_update, in_copy = _needed_by(net.train_op, net.update.loss.op), _needed_by(net.copy_op)
    names: dict[str, str] = {}  # old → new
    for op in net.graph.get_operations():  # each comes after its inputs
        if op in in_update or op in in_copy:
            if op.name.split("/")[0] in SCOPES:
                box = ""
            elif op not in in_update:
                box = "copy_to_target/"
            elif all(names[tensor.op.name].startswith("inputs/") for tensor in op.inputs):
                box = "inputs/"
            else:
                box = "loss/"
            names[op.name] = box + op.name

    whole = net.graph.as_graph_def(add_shapes=True)
    tidy = type(whole)(node=[node for node in whole.node if node.name in names])
    for node in tidy.node:
        node.name = names[node.name]
        # An input is "name", "name:1" or, if it only sets the order, "^name".
        node.input[:] = [
            re.sub(r"[^^:]+", lambda old: names[old[0]], i, count=1) for i in node.input
        ]
    return tidy


def _needed_by(*ops: Any) -> set[Any]:
    needed, waiting = set(), list(ops)
    while waiting:
        if (op := waiting.pop()) not in needed:
            needed.add(op)
            waiting += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
    return needed
