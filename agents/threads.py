"""Settings for the whole process. A program makes them; importing the library does not."""

import os

XLA_FLAGS = (
    "--xla_cpu_copy_insertion_use_region_analysis=true",  # update weights in place
    "--xla_backend_optimization_level=1",  # higher levels leave short rows unvectorised
)


def use_one_thread() -> None:
    """Run each op on one thread, since ours are too small to gain from more, and tune XLA.

    Call this before TensorFlow is imported. What the user has set already is kept.
    """
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("XLA_FLAGS", " ".join(XLA_FLAGS))
