"""Saving and loading, for both kinds of agent."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

from agents import checkpoint
from agents.checkpoint import Folder, State
from agents.plumbing import transfer
from agents.plumbing.errors import CheckpointError, SettingError
from agents.plumbing.observations import rebuild
from agents.plumbing.spaces import Encoder


class Saveable:
    kind: ClassVar[str]
    saved_values: ClassVar[tuple[str, ...]]  # attributes that are numbers or arrays
    saved_parts: ClassVar[tuple[str, ...]] = ()  # and those with a state of their own

    settings: Any
    encoder: Encoder
    functions: dict[str, Any]  # the user's own, or None; a checkpoint holds no code

    def save(self, folder: Folder) -> None:
        """Save all that is needed to act, or to go on learning as if never stopped."""
        if Path(folder, checkpoint.NAME).exists() and "run" in checkpoint.read(folder):
            raise CheckpointError(f"{folder} holds a run's checkpoint: save to another folder")
        checkpoint.write(folder, {"agent": self.get_state()})

    @classmethod
    def load(cls, folder: Folder, **changes: Any) -> Self:
        """The agent that `save` or a run wrote. Pass its own functions again.

        Other keywords change its settings, as far as the weights still fit.
        """
        state = checkpoint.read(folder).get("agent")
        if state is None:
            raise CheckpointError(f"the checkpoint in {folder} holds no agent")
        if state["kind"] != cls.kind:
            raise CheckpointError(f"{folder} holds a {state['kind']}: use {state['kind']}.load")
        for name, was_given in state["own_functions"].items():
            if was_given and name not in changes:
                raise CheckpointError(f"this agent has its own {name} function: pass {name}=")
        if "seed" in changes:
            raise SettingError("seed", "cannot change: a loaded agent goes on with its generators")
        settings = transfer.settings_of(state) | transfer.implied_by(changes) | changes
        agent = cls(*map(rebuild, state["spaces"]), **settings)
        transfer.check_fit(state, asdict(agent.settings))
        agent.set_state(transfer.fitted_to(agent, state))
        return agent

    def get_state(self) -> State:
        return {
            "kind": self.kind,
            "spaces": self.encoder.description,
            "settings": asdict(self.settings),
            "own_functions": {name: bool(given) for name, given in self.functions.items()},
            **{name: getattr(self, name) for name in ("steps", *self.saved_values)},
            **{name: getattr(self, name).get_state() for name in self.saved_parts},
        }

    def set_state(self, state: State) -> None:
        self.encoder.check_same(state["spaces"])
        transfer.check_weights(self, state)
        for name in self.saved_parts:
            getattr(self, name).set_state(state[name])
        for name in self.saved_values:
            setattr(self, name, state[name])
