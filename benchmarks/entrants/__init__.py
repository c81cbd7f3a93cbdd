"""The programs that are timed. Each runs in its own process, a peer with its own Python."""
