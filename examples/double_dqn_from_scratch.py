"""Double DQN from nothing: python -m examples.double_dqn_from_scratch

Chapters 4 and 5 of the tutorial build this file. B is the number of transitions in a batch.
"""

import numpy as np
import tensorflow.compat.v1 as tf

from maze_env.env import MazeEnv

GAMMA, LEARNING_RATE, HIDDEN = 0.9, 0.005, 20
STEPS, CAPACITY, BATCH_SIZE, TARGET_EVERY = 3000, 2000, 32, 100

env = MazeEnv("classic", observation="one-hot")
STATES, ACTIONS = env.maze.states, 4

graph = tf.Graph()
with graph.as_default():
    tf.set_random_seed(0)
    s = tf.placeholder(tf.int32, [None], "s")
    a = tf.placeholder(tf.int32, [None], "a")
    r = tf.placeholder(tf.float32, [None], "r")
    s_next = tf.placeholder(tf.int32, [None], "s_next")
    done = tf.placeholder(tf.float32, [None], "done")


def dense(x: tf.Tensor, units: int, name: str) -> tf.Tensor:
    """xW + b: [B, inputs] → [B, units]."""
    w = tf.get_variable(f"{name}/w", [x.shape[1], units])
    b = tf.get_variable(f"{name}/b", [units], initializer=tf.zeros_initializer())
    return tf.matmul(x, w) + b


def net(scope: str, states: tf.Tensor) -> tf.Tensor:
    """[B] → Q-values [B, ACTIONS]. Passes in one scope share their weights."""
    with tf.variable_scope(scope, reuse=tf.AUTO_REUSE):
        hidden = tf.nn.relu(dense(tf.one_hot(states, STATES), HIDDEN, "hidden_1"))
        return dense(hidden, ACTIONS, "q")


def pick(values: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
    """values[i, actions[i]] for every row i: [B, ACTIONS] and [B] → [B]."""
    rows = tf.range(tf.shape(values)[0])
    return tf.gather_nd(values, tf.stack([rows, actions], axis=1))


with graph.as_default():
    q_eval = net("eval_net", s)
    q_next = net("target_net", s_next)

# y = r + γ(1 − done)·Q_target(s′, argmaxₐ Q_eval(s′, a))
with graph.as_default():
    q_eval_next = net("eval_net", s_next)
    a_next = tf.argmax(q_eval_next, axis=1, output_type=tf.int32)
    y = tf.stop_gradient(r + GAMMA * (1 - done) * pick(q_next, a_next))

with graph.as_default():
    loss = tf.reduce_mean(tf.square(y - pick(q_eval, a)))
    eval_weights = tf.trainable_variables("eval_net")
    train_op = tf.train.AdamOptimizer(LEARNING_RATE).minimize(loss, var_list=eval_weights)

with graph.as_default():
    pairs = zip(tf.trainable_variables("target_net"), eval_weights, strict=True)
    copy_op = [tf.assign(old, new) for old, new in pairs]
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    session.run(copy_op)

rng = np.random.default_rng(0)
memory = np.zeros((CAPACITY, 5))  # a row of s, a, r, s_next and done for each transition


def learn(stored: int) -> None:
    """One gradient step, on a batch from the rows that have been filled."""
    batch = memory[rng.integers(min(stored, CAPACITY), size=BATCH_SIZE)]
    session.run(train_op, dict(zip([s, a, r, s_next, done], batch.T, strict=True)))


def choose_action(state: int, epsilon: float) -> int:
    if rng.random() < epsilon:
        return int(rng.integers(ACTIONS))
    return int(session.run(q_eval, {s: [state]}).argmax())


def train() -> None:
    state, _ = env.reset(seed=0)
    for step in range(STEPS):
        action = choose_action(state, epsilon=max(1 - step / STEPS, 0.1))
        next_state, reward, terminated, truncated, _ = env.step(action)
        memory[step % CAPACITY] = state, action, reward, next_state, terminated
        learn(stored=step + 1)
        if step % TARGET_EVERY == 0:
            session.run(copy_op)
        state = env.reset()[0] if terminated or truncated else next_state


def greedy_path() -> list[int]:
    path, has_ended = [env.reset()[0]], False
    while not has_ended:
        state, _, terminated, truncated, _ = env.step(choose_action(path[-1], epsilon=0))
        path, has_ended = [*path, state], terminated or truncated
    return path


if __name__ == "__main__":
    train()
    print("Path:", greedy_path())
    print(f"Value at the start: {session.run(q_eval, {s: [0]}).max():.2f}")
