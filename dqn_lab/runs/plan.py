"""From a user's flags to every setting of a run."""

import tomllib
from dataclasses import Field, asdict, dataclass, fields
from importlib.resources import files as package_files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import agents
from agents.interfaces import Agent, Driver
from agents.plumbing import transfer
from agents.plumbing.errors import SettingError
from agents.plumbing.fields import check_value
from agents.plumbing.images import has_sides
from agents.plumbing.naming import named_parts
from agents.plumbing.observations import leaves
from agents.plumbing.spaces import Encoder
from agents.settings import SWITCHES
from agents.tabular_settings import TABULAR_VARIANTS
from dqn_lab.errors import flag
from dqn_lab.runs.learners import NetworkLearner, TableLearner
from dqn_lab.runs.options import AGENTS, RunOptions
from dqn_lab.runs.resolver import NO_OPINION, Resolver
from dqn_lab.runs.saved_agent import SavedAgent
from dqn_lab.tasks.task import Files, Task, Values, build

EVALUATIONS = 20  # in a run, by default
LARGEST_NUMBER = 1e30  # The graph computes in float32.


@dataclass
class Plan:
    task: Task
    run: RunOptions
    learner: NetworkLearner | TableLearner
    settings: Any  # `Settings` or `TabularSettings`
    sources: dict[str, str]  # where each value came from

    @property
    def agent_settings(self) -> Values:
        return asdict(self.settings) | {"seed": self.run.seed}

    def make_driver(self, agent: Agent, env: Any) -> Driver:
        seed, is_fused = self.run.seed, self.run.driver == "fused"
        fused = self.learner.fused_driver(agent, self.task, env, seed) if is_fused else None
        return fused or agents.PythonDriver(agent, env, seed)

    def new_driver(self) -> Driver:
        """With a new agent, for a run that has no folder."""
        agent = self.learner.agent_type(*self.task.spaces(), **self.agent_settings)
        return self.make_driver(agent, self.task.training_env())

    @property
    def encoder(self) -> Encoder:
        return self.learner.encoder(self.task, self.settings)

    def code_to_name(self) -> list[str]:
        return [word for words in self.task.code_to_name(self.config()).values() for word in words]

    @property
    def title(self) -> str:
        """With the switches that differ from the agent's: rainbow, no dueling on classic."""
        usual, actual = AGENTS[self.run.agent], asdict(self.settings)
        parts = [
            name if actual[name] else f"no {name}"
            for name in SWITCHES
            if name != "n_step" and actual.get(name, False) != usual.get(name, False)
        ]
        if actual.get("n_step", 1) != usual.get("n_step", 1):
            parts.append(f"{actual['n_step']}-step")
        return f"{', '.join([self.run.agent, *parts])} on {self.task.title}"

    def config(self) -> Values:
        """Every value, in one flat dict."""
        return asdict(self.run) | asdict(self.task.options) | asdict(self.settings)

    def idle_settings(self) -> dict[str, str]:
        """The settings that have no effect on this run, each with what it needs to have one."""
        values = self.config() | self.task.facts()
        values["has_sides"] = any(has_sides(part) for _, part in leaves(self.task.spaces()[0]))
        declared = _fields(type(self.task), type(self.settings))
        needs = {name: field.metadata["needs"] for name, field in declared.items()}
        return {name: need.what for name, need in needs.items() if need and not need.holds(values)}

    def notices(self) -> list[str]:
        """What the user should hear before the run begins."""
        return self.task.notices() + self.idle_notices() + self.budget_notices()

    def idle_notices(self) -> list[str]:
        idle = self.idle_settings().items()
        return [no_effect(name, needs) for name, needs in idle if self.sources[name] == "flag"]

    def budget_notices(self) -> list[str]:
        if (first := self.settings.first_update) <= self.run.steps:
            return []
        return [
            f"nothing will be learned: --learn-start and --learn-every put the first update "
            f"at step {first:,}, past the budget of {self.run.steps:,}"
        ]


def no_effect(name: str, needs: str) -> str:
    return f"{flag(name)} has no effect: it needs {needs}"


def make_plan(
    task_type: type[Task], given: Values, files: Files | None = None, saved: Values | None = None
) -> Plan:
    """A plan that can be trained. `given` holds the flags, and `saved` a stored run's config."""
    source = SavedAgent(Path(given["init_from"])) if "init_from" in given else None
    if source and "agent" in given:
        source.check_kind(given["agent"] in TABULAR_VARIANTS)
    inherited = source.inherited(task_type, given) if source else {}
    plan = resolve(task_type, given, files or {}, saved or {}, inherited)
    run, task = plan.run, plan.task
    if run.driver == "fused" and plan.learner.name not in task.fused_learners:
        raise SettingError("driver", f"fused takes a network on {task.title}, and no table")
    if run.stop_at is not None and not (run.eval_every and run.eval_episodes):
        raise SettingError("stop_at", "needs evaluations along the way")
    if run.tensorboard and not find_spec("tensorboard"):
        raise SettingError(
            "tensorboard", "needs TensorBoard: pip install tensorboard, or pass --no-tensorboard"
        )
    for name, value in asdict(plan.settings).items():
        if isinstance(value, float) and abs(value) > LARGEST_NUMBER:
            raise SettingError(name, f"of {value:g} is past the limit of {LARGEST_NUMBER:g}")
    plan.learner.prepare(plan.settings, plan.encoder)
    task.check_learner(plan.learner.name, run.driver)
    if source:
        source.check_fit(plan.settings, plan.encoder)
    # Most mistakes in a user's parts show when the graph is built, and so does a missing device.
    if named_parts(plan.config()) or plan.config().get("device"):
        agent = plan.learner.agent_type(*task.spaces(), **plan.agent_settings)
        if source:
            transfer.check_weights(agent, source.state)
    return plan


def resolve(
    task_type: type[Task], given: Values, files: Files, saved: Values, inherited: Values
) -> Plan:
    """Every setting gets its value here, in the order that `Resolver` states."""
    saved = dict(saved)
    saved_sources, chosen = saved.pop("sources", {}), inherited | saved | given
    agent = build(RunOptions, chosen).agent or task_type.default_agent
    learner = TableLearner() if agent in TABULAR_VARIANTS else NetworkLearner()
    declared = _fields(task_type, learner.settings_type)
    for name, value in chosen.items():
        if name not in declared:
            raise SettingError(name, f"does not apply to --agent {agent}")
        check_value(declared[name], value)

    task = task_type(chosen, files)
    preset_name, preset = _preset(task, chosen.get("preset"), learner.name)
    if "agent" in chosen:
        preset = {name: preset[name] for name in preset.keys() - {*SWITCHES}}
    preset |= preset.pop("agents", {}).get(agent, {})
    along_the_way, at_the_end = task.eval_episodes
    values = Resolver(
        default={name: field.default for name, field in declared.items()},
        task={
            "agent": agent,
            "preset": preset_name,
            "driver": "fused" if learner.name in task.fused_learners else "python",
            "eval_episodes": along_the_way,
            "final_episodes": at_the_end,
        }
        | task.defaults(preset | chosen)[learner.name],
        agent=AGENTS[agent],
        preset=preset,
        derived=RULES | task.rules,
        weights=inherited,
        saved=saved,
        flag=given,
    )
    task.configure(values)
    settings = build(learner.settings_type, values)
    if learner.suits_python_driver(task, settings):
        values.layers["task"]["driver"] = "python"
    sources = {name: values.resolve(name)[1] for name in values}
    sources |= {name: saved_sources.get(name, "saved") for name in saved.keys() - given.keys()}
    return Plan(task, build(RunOptions, values), learner, settings, sources)


def _fields(task_type: type[Task], settings_type: type) -> dict[str, Field[Any]]:
    groups = (RunOptions, task_type.options_type, settings_type)
    return {field.name: field for group in groups for field in fields(group)}


def _preset(task: Task, name: str | None, learner: str) -> tuple[str, Values]:
    text = package_files("dqn_lab").joinpath("presets.toml").read_text(encoding="utf-8")
    groups = tomllib.loads(text)[learner]
    presets = groups.get(task.preset_group, {}) | {"none": {}}
    name = name or (task.default_preset if task.default_preset in presets else "none")
    if name not in presets:
        raise SettingError("preset", f"{name} does not exist here: use {' or '.join(presets)}")
    return name, presets[name]


def _epsilon_start(values: Resolver) -> Any:
    """A preset's constant ε stays constant, and a falling one never turns into a rising one.

    An agent that begins with trained weights acts on them at once.
    """
    start, preset = values.resolve("epsilon_start", up_to="preset")[0], values.layers["preset"]
    if values["epsilon"] is None:
        return NO_OPINION
    if (
        values.get("noisy")
        or values["init_from"]
        or (start is not None and start == preset.get("epsilon"))
    ):
        return values["epsilon"]
    return values["epsilon"] if start is not None and start < values["epsilon"] else NO_OPINION


def _learn_start(values: Resolver) -> Any:
    """Waiting to learn must not use up a small budget."""
    wait, steps = values.resolve("learn_start", up_to="preset")[0], values["steps"]
    return steps // 10 if wait > 0.7 * steps else NO_OPINION


def _eval_every(values: Resolver) -> Any:
    return values.layers["preset"].get("eval_every", max(values["steps"] // EVALUATIONS, 1))


def _target_every(values: Resolver) -> Any:
    """With --tau, the settings' own default holds, and no preset's."""
    return None if values.layers["flag"].get("tau", 1) < 1 else NO_OPINION


RULES: Values = {
    "horizon": lambda values: values["steps"],
    "eval_every": _eval_every,
    "final_episodes": lambda values: values.layers["flag"].get("eval_episodes", NO_OPINION),
    "epsilon": lambda values: 0.0 if values.get("noisy") else NO_OPINION,  # the noise explores
    "epsilon_start": _epsilon_start,
    "learn_start": _learn_start,
    "distributional": lambda values: False if values["quantile"] else NO_OPINION,
    "target_every": _target_every,
}
