"""What the agents need and no student does: spaces, checks, random draws, scales and errors."""
