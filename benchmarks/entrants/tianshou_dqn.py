"""Tianshou's prioritized Double DQN and its Rainbow: collect a step, then update."""

from typing import Any

import gymnasium
import torch
from tianshou.algorithm import DQN, RainbowDQN
from tianshou.algorithm.modelfree.c51 import C51Policy
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, PrioritizedVectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net
from tianshou.utils.net.discrete import NoisyLinear
from tianshou.utils.torch_utils import policy_within_training_step

from benchmarks.entrants import protocol
from benchmarks.entrants.protocol import Advance, Work


def make_algorithm(work: Work) -> Any:
    env: Any = gymnasium.make(work.env)
    shapes = {
        "state_shape": env.observation_space.shape,
        "action_shape": int(env.action_space.n),
        "hidden_sizes": [work.width, work.width],
    }
    learning = {
        "optim": AdamOptimizerFactory(lr=protocol.LEARNING_RATE),
        "gamma": protocol.GAMMA,
        "target_update_freq": protocol.TARGET_EVERY,
    }
    if work.agent != "rainbow":
        policy = DiscreteQLearningPolicy(
            model=Net(**shapes), action_space=env.action_space, eps_training=protocol.EPSILON
        )
        return DQN(policy=policy, is_double=True, **learning)

    noisy = {"linear_layer": NoisyLinear}
    heads = (dict(noisy), dict(noisy))
    net = Net(**shapes, **noisy, softmax=True, num_atoms=protocol.ATOMS, dueling_param=heads)
    low, high = protocol.SUPPORT
    policy = C51Policy(net, env.action_space, num_atoms=protocol.ATOMS, v_min=low, v_max=high)
    return RainbowDQN(policy=policy, n_step_return_horizon=protocol.N_STEP, **learning)


def prepare(work: Work) -> Advance:
    torch.set_num_threads(work.threads)
    algorithm = make_algorithm(work)
    memory = PrioritizedVectorReplayBuffer(work.memory, 1, alpha=protocol.ALPHA, beta=protocol.BETA)
    envs = DummyVectorEnv([lambda: gymnasium.make(work.env)])
    collector = Collector(algorithm, envs, memory, exploration_noise=True)
    collector.reset()
    collector.collect(n_step=work.learn_start, random=True)

    def advance(steps: int) -> tuple[int, int]:
        with policy_within_training_step(algorithm.policy):
            for _ in range(steps // work.learn_every):
                collector.collect(n_step=work.learn_every)
                algorithm.update(memory, work.batch_size)
        return collector.collect_step, algorithm._iter

    advance(work.learn_every)
    return advance


if __name__ == "__main__":
    protocol.serve(prepare)
