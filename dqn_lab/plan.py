"""From a user's flags to every setting of a run."""

import tomllib
from dataclasses import asdict, dataclass
from importlib.resources import files as package_files
from typing import Any

from agents.errors import SettingError
from agents.settings import Settings
from agents.tabular_settings import TABULAR_VARIANTS, TabularSettings
from dqn_lab.options import AGENTS, RunOptions
from dqn_lab.task import Files, Task, Values, build, names_of

EVALUATIONS = 20  # in a run, by default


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
        return f"{self.run.agent} on {self.task.title}"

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

    along_the_way, at_the_end = task.eval_episodes
    values = {
        "driver": "fused" if task.can_fuse(tabular) else "python",
        "horizon": values["steps"],
        "eval_every": max(values["steps"] // EVALUATIONS, 1),
        "eval_episodes": along_the_way,
        "final_episodes": given.get("eval_episodes", at_the_end),
    } | values
    run = build(RunOptions, values)
    if run.driver == "fused" and not task.can_fuse(tabular):
        raise SettingError("driver", f"fused needs a compiled step, which {task.title} lacks")
    if run.stop_at is not None and not (run.eval_every and run.eval_episodes):
        raise SettingError("stop_at", "needs evaluations along the way")
    return Plan(task, run, build(settings_type, values))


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
