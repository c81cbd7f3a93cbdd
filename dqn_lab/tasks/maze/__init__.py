"""Mazes as a task: their options and defaults, scores against the exact answer, pictures."""
