"""This project's tabular Double Q-learning on Pendulum, on either driver."""

from agents.fused.tabular import TabularDriver
from agents.python_driver import PythonDriver
from agents.tabular import TabularAgent
from benchmarks.entrants.protocol import Advance, Work, serve
from dqn_lab.tasks.pendulum.dynamics import pendulum_simulator
from dqn_lab.tasks.pendulum.env import binned_pendulum
from dqn_lab.tasks.pendulum.options import PendulumOptions


def prepare(work: Work) -> Advance:
    bins = PendulumOptions().bins
    env = binned_pendulum(bins)
    agent = TabularAgent(env.observation_space, env.action_space, seed=0, double=True)
    driver: TabularDriver | PythonDriver
    if work.variant == "fused":
        driver = TabularDriver(agent, pendulum_simulator(bins), seed=0)
    else:
        driver = PythonDriver(agent, env, seed=0)

    def advance(steps: int) -> tuple[int, int]:
        driver.run(steps)
        return agent.steps, agent.updates

    advance(1)
    return advance


if __name__ == "__main__":
    serve(prepare)
