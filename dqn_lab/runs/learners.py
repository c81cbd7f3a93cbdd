"""All that a run does differently for a network and for a table."""

import logging
import threading
from dataclasses import asdict
from typing import Any

import agents
from agents.interfaces import Agent, Driver
from agents.plumbing import storage
from agents.plumbing.errors import NoCompiler
from agents.plumbing.sizes import size_of
from agents.plumbing.spaces import Encoder
from agents.settings import Settings
from agents.tabular_settings import MOST_ENTRIES, TabularSettings
from dqn_lab.errors import UsageError, tell
from dqn_lab.lazy import explain_network, explain_table
from dqn_lab.tasks.task import Task

MOST_WEIGHTS = 50_000_000  # in one net
MOST_BATCH_VALUES = 250_000_000  # in one tensor of an update

_compiled = threading.local()  # each thread's last loop, which holds nothing of an agent's


class NetworkLearner:
    name, settings_type = "network", Settings

    @property
    def agent_type(self) -> type[agents.DQN]:
        """TensorFlow is imported here. Its 1.x interface warns of its age."""
        agent_type = agents.DQN
        logging.getLogger("tensorflow").setLevel(logging.ERROR)
        return agent_type

    def encoder(self, task: Task, settings: Settings) -> Encoder:
        return Encoder.for_network(*task.spaces(), settings)

    def suits_python_driver(self, task: Task, settings: Settings) -> bool:
        """TensorFlow's own kernels beat XLA's on a large network, and replay stays on the CPU."""
        return bool(settings.device) or size_of(settings, self.encoder(task, settings)).is_large

    def prepare(self, settings: Settings, encoder: Encoder) -> None:
        """Refuse what is too large, and give more cores to what is large."""
        size, flags = size_of(settings, encoder), "--conv, " * bool(encoder.images) + "--hidden"
        _limit(f"the network ({flags})", size.weights, MOST_WEIGHTS, "weights")
        batch_values = settings.batch_size * size.widest
        _limit("an update (--batch-size)", batch_values, MOST_BATCH_VALUES, "values")
        storage.check_size(encoder, settings.memory)
        size.suit_the_process()

    def fused_driver(self, agent: Any, task: Task, env: Any, seed: int) -> Driver | None:
        key = (
            asdict(agent.settings),
            task.options,
            task.files,
            task.drawn_from_seed and seed,
            agent.encoder.description,
            [(part.func, part.keywords) if part else None for part in agent.functions.values()],
        )
        loop = _compiled.loop if getattr(_compiled, "key", None) == key else None
        try:
            driver = agents.FusedDriver(agent, task.simulator() or env, seed, loop)
        except NoCompiler as error:
            tell(f"XLA cannot compile here, so the Python driver takes over ({error})")
            return None
        _compiled.key, _compiled.loop = key, driver.loop
        return driver

    def step_to_explain(self, settings: Settings, steps: int) -> int:
        """Early in the run, while errors are large, and between two copies to the target net."""
        rounds = -(-3 * settings.target_every // (2 * settings.learn_repeats))
        return settings.learn_start + rounds * settings.learn_every

    def explain(self, agent: Agent, task: Task, seed: int) -> list[str]:
        return list(explain_network.lines(agent))


class TableLearner:
    name, settings_type = "tabular", TabularSettings

    @property
    def agent_type(self) -> type[agents.TabularAgent]:
        return agents.TabularAgent

    def encoder(self, task: Task, settings: TabularSettings) -> Encoder:
        return Encoder(*task.spaces(), for_table=True)

    def suits_python_driver(self, task: Task, settings: TabularSettings) -> bool:
        return False

    def prepare(self, settings: TabularSettings, encoder: Encoder) -> None:
        _limit("the table", (encoder.states or 0) * encoder.actions, MOST_ENTRIES, "entries")

    def fused_driver(self, agent: Any, task: Task, env: Any, seed: int) -> Driver | None:
        return agents.TabularDriver(agent, task.table_simulator(), seed)

    def step_to_explain(self, settings: TabularSettings, steps: int) -> int:
        """A small table is soon exact, and then nothing moves."""
        return max(steps // 500, 1)

    def explain(self, agent: Agent, task: Task, seed: int) -> list[str]:
        with task.spare_env() as env:
            return list(explain_table.lines(agent, env, seed))


def _limit(what: str, count: int, most: int, unit: str) -> None:
    if count > most:
        raise UsageError(f"{what} would hold {count:,} {unit}, past the limit of {most:,}")
