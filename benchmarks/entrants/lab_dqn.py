"""This project's DQN: on the fused driver, on the Python driver, or in a user's own loop."""

# ruff: noqa: E402
from agents.threads import suit_a_large_network, suit_a_wide_network, use_one_thread
from benchmarks.entrants import protocol

use_one_thread()  # before TensorFlow is imported, as in the runners
if protocol.given_work().game == "ALE":
    suit_a_large_network()
elif protocol.given_work().game or protocol.given_work().width >= 256:
    suit_a_wide_network()

from typing import Any

import gymnasium

from agents import DQN
from agents.fused.driver import FusedDriver
from agents.python_driver import PythonDriver
from agents.replay import Batch
from agents.settings import VARIANTS
from agents.targets import double_target, pick
from agents.tf1 import Tensor, tf
from benchmarks.entrants.protocol import Advance, Work
from dqn_lab.cartpole import CartPoleSimulator
from dqn_lab.tasks.gym import envs
from dqn_lab.tasks.gym.options import GymOptions
from maze_env.env import MazeEnv
from maze_env.generator import generate


class OwnLoop:
    """The loop that a user writes."""

    def __init__(self, agent: DQN, env: gymnasium.Env[Any, Any]) -> None:
        self.agent, self.env = agent, env
        self.s, _ = env.reset(seed=0)

    def run(self, steps: int) -> None:
        for _ in range(steps):
            a = self.agent.choose_action(self.s)
            s_next, r, terminated, truncated, _ = self.env.step(a)
            self.agent.store_transition(self.s, a, float(r), s_next, terminated, truncated)
            self.agent.learn()
            self.s = self.env.reset()[0] if terminated or truncated else s_next


def td_loss(batch: Batch, eval_net: Any, target_net: Any) -> tuple[Tensor, Tensor]:
    """The built-in loss, as a user would write it."""
    y = double_target(batch, eval_net(batch.s_next), target_net(batch.s_next))
    error = y - pick(eval_net(batch.s), batch.a)
    return tf.square(error), error


def make_env(name: str) -> gymnasium.Env[Any, Any]:
    """A Gymnasium environment or, for `maze-N`, a random maze of N×N cells."""
    if name.startswith("maze-"):
        side = int(name.removeprefix("maze-"))
        return MazeEnv(generate(side, side, seed=0), observation="one-hot")
    return envs.make_env(GymOptions(env_id=name), 0) if "/" in name else gymnasium.make(name)


def prepare(work: Work) -> Advance:
    env = make_env(work.env)
    switches: dict[str, Any] = {"atoms": protocol.ATOMS} | VARIANTS[work.agent]
    switches["alpha"] = protocol.ALPHA
    switches["double"] = work.agent != "dqn"
    switches |= {} if work.game else {"hidden": (work.width, work.width)}
    epsilon = 0.0 if work.agent == "rainbow" else protocol.EPSILON
    agent = DQN(
        env.observation_space,
        env.action_space,
        seed=0,
        batch_size=work.batch_size,
        learn_every=work.learn_every,
        memory=work.memory,
        learn_start=work.learn_start,
        lr=protocol.LEARNING_RATE,
        gamma=protocol.GAMMA,
        target_every=protocol.TARGET_EVERY,
        epsilon=epsilon,
        epsilon_start=epsilon,
        support=protocol.SUPPORT,
        normalize=work.game == "ALE",  # as in the peers
        scale_rewards=False,
        streams=False,
        loss=td_loss if work.own_loss else "mse",
        **switches,
    )
    driver: FusedDriver | PythonDriver | OwnLoop
    if work.envs > 1:
        same_step = {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
        driver = FusedDriver(agent, gymnasium.make_vec(work.env, work.envs, "sync", same_step), 0)
    elif work.variant == "fused":
        own = CartPoleSimulator(500) if work.env == "CartPole-v1" else env
        driver = FusedDriver(agent, getattr(env, "simulator", own), seed=0)
    else:
        driver = PythonDriver(agent, env, 0) if work.variant == "python" else OwnLoop(agent, env)

    def advance(steps: int) -> tuple[int, int]:
        driver.run(steps)
        return agent.steps, agent.updates

    advance(work.learn_start + work.learn_every)
    return advance


if __name__ == "__main__":
    protocol.serve(prepare)
