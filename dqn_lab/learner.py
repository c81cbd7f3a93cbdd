"""A plan's agent and driver."""

import logging
import threading
from dataclasses import asdict
from typing import Any

from agents.python_driver import PythonDriver
from dqn_lab.errors import tell
from dqn_lab.plan import Plan

_last = threading.local()  # each thread's last compiled learner


def make_agent(plan: Plan) -> Any:
    """TensorFlow or Numba is imported here, and only the one that is needed."""
    import agents

    logging.getLogger("tensorflow").setLevel(logging.ERROR)  # the 1.x interface warns of its age
    agent_type = agents.TabularAgent if plan.tabular else agents.DQN
    return agent_type(*plan.task.spaces(), seed=plan.run.seed, **asdict(plan.settings))


def make_driver(plan: Plan) -> Any:
    """A driver with a new agent as its `agent`.

    Where the last one differed only in its seed, it is restarted, which saves compiling.
    """
    key = (plan.run.driver, plan.settings, plan.task.options, plan.task.files)
    if getattr(_last, "key", None) == key:
        _last.driver.agent.restart(plan.run.seed)
        _last.driver.restart(plan.run.seed)
        return _last.driver
    _last.key = _last.driver = None

    agent = make_agent(plan)
    if plan.run.driver == "fused" and (driver := _make_fused_driver(plan, agent)):
        _last.key, _last.driver = key, driver
        return driver
    return PythonDriver(agent, plan.task.env, plan.run.seed)


def _make_fused_driver(plan: Plan, agent: Any) -> Any:
    if plan.tabular:
        from agents.tabular_driver import TabularDriver

        return TabularDriver(agent, plan.task.simulator(tabular=True), plan.run.seed)

    from agents.fused_driver import FusedDriver, NoCompiler

    try:
        return FusedDriver(agent, plan.task.simulator(tabular=False), plan.run.seed)
    except NoCompiler as error:
        tell(f"XLA cannot compile here, so the Python driver takes over ({error})")
        return None
