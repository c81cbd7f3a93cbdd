"""The compiled loops, under XLA and Numba, and every speed trick."""
