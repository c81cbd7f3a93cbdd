"""Stable-Baselines3 on CartPole with RL Zoo's tuned settings, until it first scores 500.

Arguments: seed, threads, steps between evaluations, episodes in each, a folder for the results.
"""

import json
import sys
from pathlib import Path

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import EvalCallback, StopTrainingOnRewardThreshold
from stable_baselines3.common.env_util import make_vec_env


def main() -> None:
    seed, threads, eval_every, episodes = map(int, sys.argv[1:5])
    torch.set_num_threads(threads)
    model = DQN(
        "MlpPolicy",
        "CartPole-v1",
        learning_rate=2.3e-3,
        batch_size=64,
        buffer_size=100_000,
        learning_starts=1000,
        gamma=0.99,
        target_update_interval=10,
        train_freq=256,
        gradient_steps=128,
        exploration_fraction=0.16,
        exploration_final_eps=0.04,
        policy_kwargs={"net_arch": [256, 256]},
        seed=seed,
        device="cpu",
    )
    evaluation = EvalCallback(
        make_vec_env("CartPole-v1", episodes, seed),  # side by side, which is fastest
        callback_on_new_best=StopTrainingOnRewardThreshold(500),
        n_eval_episodes=episodes,
        eval_freq=eval_every,
        verbose=0,
    )
    model.learn(50_000, evaluation)
    folder = Path(sys.argv[5])
    (folder / "summary.json").write_text(json.dumps({"steps": model.num_timesteps}))
    (folder / "evaluations.csv").write_text(f"greedy_return\n{evaluation.best_mean_reward}\n")


if __name__ == "__main__":
    main()
