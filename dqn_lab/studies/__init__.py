"""Many-seed experiments, one to a file. `study.py` says what each consists of."""
