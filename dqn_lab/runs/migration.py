"""Bringing a run that an earlier release stored up to today's format."""

from dqn_lab.tasks.task import Values

# A network goes on as it was trained. These came with each format, and were off before it.
CAME_WITH: dict[int, Values] = {
    2: {"scale_rewards": False},
    3: {"optimism": 0.0, "direct_lr": 0.0, "watkins_cut": False, "streams": False},
    4: {"conv": "none"},
}


def settings_from(version: int, config: Values) -> Values:
    for later, settings in CAME_WITH.items():
        if version < later and "hidden" in config:
            config = config | settings
    if version < 4 and config.get("env_id"):  # A game was taken as Gymnasium makes it.
        config = config | {"preprocess": False}
    return config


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
    return config | {"sources": sources}


def config_from_format_2(config: Values) -> Values:
    """Seeds that had not begun get the first one's settings, and not a maze's newer defaults."""
    sources = {name: "saved" if was == "task" else was for name, was in config["sources"].items()}
    return config | ({"sources": sources} if config["task"] == "maze" else {})


def log_rows_from_format_1(run: Values) -> dict[str, int]:
    """The fewest rows that each log must have. Format 1 counted their bytes."""
    rows = {name: min(size, 1) for name, size in run["log_sizes"].items()}
    return rows | {"episodes": run["progress"]["episodes"]}
