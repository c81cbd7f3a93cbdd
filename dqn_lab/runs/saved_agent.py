"""The settings that a run takes from a saved agent, for `--init-from` and `--evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from agents import checkpoint
from agents.plumbing import transfer
from agents.plumbing.spaces import Encoder
from agents.settings import SWITCHES
from dqn_lab.errors import UsageError, reading
from dqn_lab.tasks.task import Task, Values


class SavedAgent:
    """In a run's folder, in its best/, or where `agent.save` wrote it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.whole = folder, checkpoint.read(folder)
        with reading(folder / checkpoint.NAME):
            self.state, self.is_table = self.whole["agent"], self.whole["agent"]["kind"] != "DQN"
            self.settings, self.form = (
                transfer.settings_of(self.state),
                transfer.form_of(self.state),
            )
            self.run = self.whole.get("run") or self.whole.get("origin") or {}
            plainest = "q-learning" if self.is_table else "dqn"
            self.name = self.run["config"]["agent"] if self.run else plainest

    def inherited(self, task_type: type[Task], given: Values) -> Values:
        """What the weights need. With no `--agent`, the learner stays the same too."""
        needed = self.form | task_type.options_for(self.state["spaces"])
        if "agent" in given:
            return {name: needed[name] for name in needed.keys() - {*SWITCHES}}
        switches = {name: self.settings[name] for name in self.settings.keys() & {*SWITCHES}}
        return needed | switches | {"agent": self.name}

    def check_kind(self, is_table: bool) -> None:
        if is_table != self.is_table:
            held = "a table" if self.is_table else "a network"
            raise UsageError(f"{self.folder} holds {held}, which does not fit this --agent")

    def check_fit(self, settings: Any, encoder: Encoder) -> None:
        encoder.check_same(self.state["spaces"])
        for name in ("network", "head"):
            if self.state["own_functions"].get(name) and not getattr(settings, name):
                raise UsageError(f"{self.folder} holds an agent with its own {name}: give --{name}")
        transfer.check_fit(self.state, asdict(settings))
