"""Many-seed experiments."""
