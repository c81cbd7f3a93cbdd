"""Two tables learn to swing up a pendulum: python -m examples.double_q_pendulum"""

import numpy as np

from agents import TabularAgent
from dqn_lab.tasks.pendulum.env import binned_pendulum

EPISODES = 1000

# A table needs numbered states and actions: 15 angles × 15 speeds, and 3 torques.
env = binned_pendulum(bins=(15, 15, 3))
agent = TabularAgent(
    env.observation_space, env.action_space, double=True, gamma=0.95, lr=0.3, epsilon=0.05, seed=0
)

returns = np.zeros(EPISODES)
for episode in range(EPISODES):
    s, _ = env.reset(seed=episode)
    truncated = False
    while not truncated:  # Pendulum never terminates. Its time limit is 200 steps.
        a = agent.choose_action(s)
        s_next, r, terminated, truncated, _ = env.step(a)
        agent.store_transition(s, a, float(r), s_next, terminated, truncated)
        agent.learn()
        returns[episode] += float(r)
        s = s_next

first, last = returns[:100].mean(), returns[-100:].mean()
print(f"The first 100 episodes earned {first:.0f} on average, and the last 100 earned {last:.0f}.")
