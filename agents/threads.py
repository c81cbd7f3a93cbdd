"""Settings for the whole process. A program makes them; importing the library does not."""

import os


def use_one_thread() -> None:
    """Run each op on one thread: ours are too small to gain from more.

    Call this before TensorFlow is imported. What the user has set already is kept.
    """
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
