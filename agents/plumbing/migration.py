"""Bringing an agent that an earlier release stored up to today's format."""

from typing import Any

import numpy as np


def agent_from_format_1(agent: dict[str, Any]) -> None:
    if agent["kind"] != "DQN":
        agent["own_functions"] = {}
        agent["waiting"] = [[step, mask[0], ended] for step, mask, ended in agent["waiting"]]
        return

    # A network goes on with the scales that it was trained with.
    settings, variables = agent["settings"], agent["variables"]
    settings["scale_rewards"] = False
    if agent["spaces"][0]["kind"] == "Discrete":
        agent["variables"] = {k: v for k, v in variables.items() if k not in ("centre", "spread")}
    elif settings["normalize"]:
        variables["input_limit"] = np.float32(np.inf)
    share = agent.pop("total_clipped") / max(agent["updates"], 1)
    clipped = [share * agent["steps"], agent["steps"]]
    agent["calibration"] = {"steps_seen": 0, "seen": {}, "clipped": clipped}
    agent["draws"] = agent.pop("rngs")

    # The memory was one table, with these columns.
    rows, *priorities = agent["memory"]
    inputs = (rows.shape[1] - 4 - agent["spaces"][1]["n"]) // 2
    scalars, s, s_next, allowed_next = np.split(rows, np.cumsum([4, inputs, inputs]), axis=1)
    a, r, terminated, ended = scalars.T
    arrays = [s, a.astype(np.int32), r, s_next, terminated > 0, ended > 0, allowed_next]
    agent["memory"] = {"stored": agent["steps"], "arrays": arrays, "priorities": priorities}


def agent_from_format_2(agent: dict[str, Any]) -> None:
    if agent["kind"] == "DQN":
        arrays = agent["memory"]["arrays"]
        arrays.append(np.ones(len(arrays[0]), np.int32))  # `next_at`
        agent["calibration"]["is_inherited"], agent["draws"]["head_start"] = False, 0
        agent["settings"] |= {"optimism": 0.0, "direct_lr": 0.0, "watkins_cut": False, "tau": 1.0}
        agent["settings"] |= {"streams": False, "quantile": False}


def agent_from_format_3(agent: dict[str, Any]) -> None:
    if agent["kind"] == "DQN":
        agent["settings"]["conv"], agent["memory"]["pools"] = "none", []  # Images were flattened.


MIGRATIONS = (agent_from_format_1, agent_from_format_2, agent_from_format_3)
