"""What surrounds learning: commands, run folders, reports and studies."""
