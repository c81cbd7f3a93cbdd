"""Bringing a run that an earlier release stored up to today's format."""

from dqn_lab.tasks.task import Values


def settings_from_format_1(config: Values) -> Values:
    """A network goes on as it was trained: on rewards as they are."""
    return config | ({"scale_rewards": False} if "hidden" in config else {})


def config_from_format_1(config: Values) -> Values:
    """Format 1 names no sources. A value counts as derived if it is what its rule gives."""
    steps, horizon = config["steps"], config["horizon"]
    derived = {
        "steps": "episodes" in config,
        # An extension used to keep its first horizon, also if the learning rate ended on 0.
        "horizon": horizon == steps or (horizon < steps and config["lr_decay"] == 0),
        "eval_every": config["eval_every"] == max(steps // 20, 1),
        "maze_seed": config.get("maze_seed") == config["seed"],
    }
    sources = {name: "derived" for name, was_derived in derived.items() if was_derived}
    return settings_from_format_1(config) | {"sources": sources}


def log_rows_from_format_1(run: Values) -> dict[str, int]:
    """The fewest rows that each log must have. Format 1 counted their bytes."""
    rows = {name: min(size, 1) for name, size in run["log_sizes"].items()}
    return rows | {"episodes": run["progress"]["episodes"]}
