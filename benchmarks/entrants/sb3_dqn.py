"""Stable-Baselines3's DQN, which has no Double DQN target."""

import gymnasium
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.entrants import protocol
from benchmarks.entrants.protocol import Advance, Work


def prepare(work: Work) -> Advance:
    torch.set_num_threads(work.threads)
    envs = DummyVecEnv([lambda: gymnasium.make(work.env)] * work.envs)
    is_dict = isinstance(envs.observation_space, gymnasium.spaces.Dict)
    model = DQN(
        "MultiInputPolicy" if is_dict else "MlpPolicy",
        envs,
        learning_rate=protocol.LEARNING_RATE,
        buffer_size=work.memory,
        learning_starts=work.learn_start,
        batch_size=work.batch_size,
        gamma=protocol.GAMMA,
        train_freq=work.learn_every,
        gradient_steps=work.envs,
        target_update_interval=protocol.TARGET_EVERY * work.learn_every,
        exploration_initial_eps=protocol.EPSILON,
        exploration_final_eps=protocol.EPSILON,
        policy_kwargs={"net_arch": [work.width, work.width]},
        seed=0,
        device="cpu",
    )

    def advance(steps: int) -> tuple[int, int]:
        model.learn(steps, reset_num_timesteps=False)
        return model.num_timesteps, model._n_updates

    advance(work.learn_start + work.learn_every)
    return advance


if __name__ == "__main__":
    protocol.serve(prepare)
