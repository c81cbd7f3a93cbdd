"""The command line: flags, and how a command ends."""
