"""Stable-Baselines3's DQN, which has no Double DQN target."""

from importlib import import_module
from typing import Any

import gymnasium
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

from benchmarks.entrants import protocol
from benchmarks.entrants.protocol import Advance, Work


class MinAtarFeatures(BaseFeaturesExtractor):
    def __init__(self, space: Any) -> None:
        super().__init__(space, features_dim=16 * 8 * 8)
        self.conv = torch.nn.Conv2d(space.shape[2], 16, 3)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return self.conv(planes.permute(0, 3, 1, 2)).relu().flatten(1)


def set_up(work: Work) -> tuple[Any, str, dict[str, Any]]:
    """The environments, and the policy with its arguments."""
    if work.game == "ALE":
        import_module("ale_py")
        as_ours = {"terminal_on_life_loss": False}
        game = make_atari_env(work.env, env_kwargs={"frameskip": 1}, wrapper_kwargs=as_ours)
        return VecFrameStack(game, 4), "CnnPolicy", {}
    network: dict[str, Any] = {"net_arch": [work.width, work.width]}
    if work.game:
        import_module("minatar.gym").register_envs()
        network = {"features_extractor_class": MinAtarFeatures, "net_arch": [128]}
    envs = DummyVecEnv([lambda: gymnasium.make(work.env)] * work.envs)
    is_dict = isinstance(envs.observation_space, gymnasium.spaces.Dict)
    return envs, "MultiInputPolicy" if is_dict else "MlpPolicy", network


def prepare(work: Work) -> Advance:
    torch.set_num_threads(work.threads)
    envs, policy, network = set_up(work)
    model = DQN(
        policy,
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
        policy_kwargs=network,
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
