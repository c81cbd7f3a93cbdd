"""Taking a saved agent's weights, or all of it, over into an agent with other settings."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np

from agents.checkpoint import State
from agents.plumbing.errors import CheckpointError, SettingError
from agents.plumbing.naming import named_parts
from agents.plumbing.storage import only_slots

OPTIMIZER = r"train/.*|.*/(Adam|RMSProp)(_1)?"
WEIGHTS = f"(?!({OPTIMIZER})$).*"  # both nets, and the scales


def settings_of(saved: State) -> State:
    """An agent saves no name of any code. One that is there all the same is never imported.

    Its device is left out too, since this machine may not have it.
    """
    left_out = {"device", *named_parts(saved["settings"])}
    return {name: value for name, value in saved["settings"].items() if name not in left_out}


def form_of(saved: State) -> State:
    """The settings that say what a saved agent's weights mean."""
    settings, is_discrete = saved["settings"], saved["spaces"][0]["kind"] == "Discrete"
    if saved["kind"] != "DQN":
        return {"double": settings["double"]}
    names = ["hidden", "conv", "dueling", "noisy", "distributional", "quantile", "optimism"]
    names += ["centred", "streams"] * settings["dueling"] + [
        "direct_lr" if is_discrete else "normalize"
    ]
    names += ["atoms", "support"] if settings["distributional"] else ["scale_rewards"]
    names += ["atoms"] * settings["quantile"]
    return {name: settings[name] for name in names}


def check_fit(saved: State, settings: Mapping[str, Any]) -> None:
    for name, was in form_of(saved).items():
        ours = settings[name]
        if not (bool(ours) == bool(was) if name == "direct_lr" else np.array_equal(ours, was)):
            raise SettingError(name, f"is {ours}, but the saved weights fit only {was}")


def check_weights(agent: Any, saved: State) -> None:
    """A network or a head of the user's own may have changed."""
    if agent.kind != "DQN":
        return
    ours = {
        name: tuple(agent.variables.by_name[name].shape) for name in agent.variables.names(WEIGHTS)
    }
    theirs = {
        name: np.shape(w) for name, w in saved["variables"].items() if re.fullmatch(WEIGHTS, name)
    }
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            raise CheckpointError(
                f"the saved weights do not fit this network: {name} is "
                f"{theirs.get(name, 'missing')} there, and {ours.get(name, 'missing')} here"
            )


def implied_by(changes: State) -> State:
    """A new ε or learning rate holds from now on, unless its schedule is given too."""
    implied = {"epsilon_start": changes["epsilon"]} if "epsilon" in changes else {}
    implied |= {"lr_decay": 1.0} if "lr" in changes else {}
    return implied | ({"target_every": None} if "tau" in changes else {})


def fitted_to(agent: Any, saved: State) -> State:
    """What another optimiser or another memory cannot use is left out."""
    if saved["kind"] != "DQN":
        return saved
    settings, known = agent.settings, agent.variables.by_name
    if settings.memory != saved["settings"]["memory"]:
        saved = with_newest(saved, settings.memory)
    if settings.alpha != saved["settings"]["alpha"]:
        saved["memory"].pop("priorities", None)
    return saved | {"variables": {k: v for k, v in saved["variables"].items() if k in known}}


def with_newest(saved: State, most: int) -> State:
    """A DQN with no more than its newest transitions. Its count of steps begins anew with them."""
    stored, capacity = saved["memory"]["stored"], saved["settings"]["memory"]
    count = min(stored, capacity, most)
    slots, forgotten = np.arange(stored - count, stored) % capacity, stored - count
    calibration = saved["calibration"] | {"is_inherited": saved["updates"] > 0}
    calibration["steps_seen"] = max(calibration["steps_seen"] - forgotten, 0)
    return saved | {
        "steps": count,
        "memory": only_slots(saved["memory"], slots),
        "draws": saved["draws"] | {"head_start": saved["draws"]["head_start"] + forgotten},
        "calibration": calibration,
    }


def without_memory(agent: Any) -> State:
    """A copy of the agent's state, which stays as it is while the agent learns on."""
    state = agent.get_state()
    return deepcopy(with_newest(state, 0) if agent.kind == "DQN" else state)


def begin_from(agent: Any, saved: State) -> None:
    """Give a new agent the saved weights and their scales, and nothing else."""
    agent.encoder.check_same(saved["spaces"])
    check_weights(agent, saved)
    _set_weights(agent, saved)
    if agent.kind == "DQN":
        agent.net.run(agent.net.first_copy)
        agent.calibration.set_state(with_newest(saved, 0)["calibration"] | {"clipped": [0.0, 0]})


@contextmanager
def weights_of(saved: State, agent: Any) -> Iterator[None]:
    """In this block, the agent acts as the saved one does."""
    own = without_memory(agent)
    _set_weights(agent, saved)
    try:
        yield
    finally:
        _set_weights(agent, own)


def _set_weights(agent: Any, saved: State) -> None:
    if agent.kind == "DQN":
        agent.variables.write({k: saved["variables"][k] for k in agent.variables.names(WEIGHTS)})
    else:
        agent.tables[:] = saved["tables"]
