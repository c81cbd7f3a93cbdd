"""From a user's flags to every setting of a run."""

import tomllib
from dataclasses import asdict, dataclass
from importlib.resources import files as package_files
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

from agents.errors import SettingError
from agents.replay import Replay
from agents.settings import Settings
from agents.tabular_settings import MOST_ENTRIES, TABULAR_VARIANTS, TabularSettings
from dqn_lab.errors import UsageError
from dqn_lab.options import AGENTS, RunOptions
from dqn_lab.task import Files, Task, Values, build, names_of

EVALUATIONS = 20  # in a run, by default
SWITCHES = ("double", "prioritized", "dueling", "noisy", "distributional")
LARGEST_NUMBER = 1e30  # the graph computes in float32
MOST_WEIGHTS = 50_000_000  # in one net
MOST_BATCH_VALUES = 250_000_000  # in one tensor of an update


@dataclass
class Plan:
    task: Task
    run: RunOptions
    settings: Any  # `Settings` or `TabularSettings`

    @property
    def tabular(self) -> bool:
        return isinstance(self.settings, TabularSettings)

    @property
    def title(self) -> str:
        return f"{self.learner} on {self.task.title}"

    @property
    def learner(self) -> str:
        """The agent's name, and the switches that differ from it: "rainbow, no dueling"."""
        usual, actual = AGENTS[self.run.agent], asdict(self.settings)
        parts = [
            name if actual[name] else f"no {name}"
            for name in SWITCHES
            if actual.get(name, False) != usual.get(name, False)
        ]
        if actual.get("n_step", 1) != usual.get("n_step", 1):
            parts.append(f"{actual['n_step']}-step")
        return ", ".join([self.run.agent, *parts])

    def spaces(self) -> tuple[Any, Any]:
        """Of the observations and of the actions."""
        env = self.task.make_env(self.tabular)
        env.close()
        return env.observation_space, env.action_space

    def config(self) -> Values:
        """Every value, in one flat dict. Given to `make_plan`, it makes the same plan."""
        return asdict(self.run) | asdict(self.task.options) | asdict(self.settings)


def make_plan(task_type: type[Task], given: Values, files: Files | None = None) -> Plan:
    """Flags override the preset, which overrides the agent's switches and the task's defaults."""
    agent = build(RunOptions, given).agent or task_type.default_agent
    tabular = agent in TABULAR_VARIANTS
    settings_type = TabularSettings if tabular else Settings
    known = names_of(RunOptions) | names_of(task_type.options_type) | names_of(settings_type)
    for name in sorted(given.keys() - known):
        raise SettingError(name, f"does not apply to --agent {agent}")
    build(settings_type, AGENTS[agent] | given)  # bad values are refused before any is used

    noisy = (AGENTS[agent] | given).get("noisy", False)
    preset = _suited(_preset(task_type, given, tabular), noisy)
    chosen = {"agent": agent} | AGENTS[agent] | preset | given
    task = task_type(chosen, files or {})
    values = task.complete(chosen, tabular)
    values = given | _suited(values, noisy)
    if "epsilon" in given and "epsilon_start" in values.keys() - given.keys():
        # A preset's constant ε stays constant, and a falling one never turns into a rising one.
        is_constant = values["epsilon_start"] == preset.get("epsilon")
        values["epsilon_start"] = max(
            given["epsilon"], 0 if is_constant else values["epsilon_start"]
        )

    along_the_way, at_the_end = task.eval_episodes
    values = {
        "driver": "fused" if task.can_fuse(tabular) else "python",
        "horizon": values["steps"],
        "eval_every": max(values["steps"] // EVALUATIONS, 1),
        "eval_episodes": along_the_way,
        "final_episodes": given.get("eval_episodes", at_the_end),
    } | values
    plan = Plan(task, build(RunOptions, values), build(settings_type, values))
    _refuse_if_impossible(plan)
    _refuse_if_too_large(plan)
    return plan


def _refuse_if_impossible(plan: Plan) -> None:
    run, task = plan.run, plan.task
    if run.driver == "fused" and not task.can_fuse(plan.tabular):
        raise SettingError("driver", f"fused needs a compiled step, which {task.title} lacks")
    if run.stop_at is not None and not (run.eval_every and run.eval_episodes):
        raise SettingError("stop_at", "needs evaluations along the way")
    if run.tensorboard and not find_spec("tensorboard"):
        raise SettingError(
            "tensorboard", "needs TensorBoard: pip install tensorboard, or pass --no-tensorboard"
        )


def _refuse_if_too_large(plan: Plan) -> None:
    """Sizes are checked here, before a folder is made or TensorFlow is imported."""
    settings = plan.settings
    for name, value in asdict(settings).items():
        if isinstance(value, float) and abs(value) > LARGEST_NUMBER:
            raise SettingError(name, f"of {value:g} is past the limit of {LARGEST_NUMBER:g}")

    from agents.spaces import Coding  # Gymnasium is slow to import

    coding = Coding(*plan.spaces())
    inputs = coding.states or coding.inputs
    if plan.tabular:
        _limit("the table", inputs * coding.actions, MOST_ENTRIES, "entries")
        return
    atoms = settings.atoms if settings.distributional else 1
    widths = (*settings.hidden, coding.actions * atoms)
    weights = sum(rows * columns for rows, columns in pairwise((inputs, *widths)))
    _limit("the network (--hidden)", weights, MOST_WEIGHTS, "weights")
    batch_values = settings.batch_size * max(coding.inputs, atoms**2, *widths)
    _limit("an update (--batch-size)", batch_values, MOST_BATCH_VALUES, "values")
    Replay(settings, coding.inputs, coding.actions)  # has a limit of its own


def _limit(what: str, count: int, most: int, unit: str) -> None:
    if count > most:
        raise UsageError(f"{what} would hold {count:,} {unit}, past the limit of {most:,}")


def _preset(task_type: type[Task], given: Values, tabular: bool) -> Values:
    text = package_files("dqn_lab").joinpath("presets.toml").read_text(encoding="utf-8")
    groups = tomllib.loads(text)["tabular" if tabular else "network"]
    presets = groups.get(task_type.preset_group(given), {}) | {"none": {}}
    default = task_type.default_preset if task_type.default_preset in presets else "none"
    name = given.get("preset", default)
    if name not in presets:
        raise SettingError("preset", f"{name} does not exist here: use {' or '.join(presets)}")
    return presets[name] | {"preset": name}


def _suited(values: Values, noisy: bool) -> Values:
    """Weight noise takes the place of ε, unless the user asks for both."""
    return {name: value for name, value in values.items() if not (noisy and "epsilon" in name)}
