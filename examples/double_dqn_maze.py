"""Double DQN learns the way through the classic maze: python -m examples.double_dqn_maze"""

from agents import DQN
from maze_env.env import MazeEnv
from maze_env.solver import solve

STEPS = 5000

env = MazeEnv("classic", observation="one-hot")
agent = DQN(
    env.observation_space,
    env.action_space,
    double=True,
    gamma=0.9,
    hidden=[20],
    lr=0.005,
    epsilon=0.3,
    horizon=STEPS,  # the length of training, as the schedules see it
    explore_share=0.2,  # ε falls from 1 to 0.3 over the first fifth of it.
    seed=0,
)

s, _ = env.reset(seed=0)
for _step in range(STEPS):
    a = agent.choose_action(s)
    s_next, r, terminated, truncated, _ = env.step(a)
    agent.store_transition(s, a, r, s_next, terminated, truncated)
    agent.learn()
    s = env.reset()[0] if terminated or truncated else s_next

start = env.maze.start_state
learned, exact = agent.q_values([start]).max(), solve(env.mdp).v[start]
print(f"The start's value is {exact:.3f}, and the agent has learned {learned:.3f}.")
