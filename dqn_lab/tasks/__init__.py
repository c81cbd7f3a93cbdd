"""What there is to learn: mazes, Pendulum and Gymnasium's environments."""
