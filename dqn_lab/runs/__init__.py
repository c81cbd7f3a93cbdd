"""A run: its settings, its folder, its logs and checkpoints, and many of them at once."""
