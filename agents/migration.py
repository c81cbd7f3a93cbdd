"""Bringing an agent that an earlier release stored up to today's format."""

from typing import Any

import numpy as np


def agent_from_format_1(agent: dict[str, Any]) -> None:
    """A network goes on with the scales that it was trained with."""
    if agent["kind"] != "DQN":
        return
    agent["settings"]["scale_rewards"] = False
    agent["calibration"] = {"steps_seen": 0, "seen": {}}
    if agent["settings"]["normalize"]:
        agent["variables"]["input_limit"] = np.float32(np.inf)
