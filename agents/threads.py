"""Settings for the whole process. A program makes them; importing the library does not."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

XLA_FLAGS = (
    "--xla_cpu_multi_thread_eigen=false",
    "--xla_cpu_copy_insertion_use_region_analysis=true",  # update weights in place
    "--xla_backend_optimization_level=1",  # higher levels leave short rows unvectorised
    "--xla_disable_hlo_passes=transpose-folding",  # a transposed operand makes a product slow
    "--xla_cpu_experimental_ynn_fusion_type=",  # YNNPACK's products would run on another thread
)
KERAS_CHOICE = "TF_USE_LEGACY_KERAS"

_process_is_ours = False


def use_one_thread() -> None:
    """Run each op on one thread, since ours are too small to gain from more, and tune XLA.

    Call this before TensorFlow is imported, which then leaves Keras out. Environment
    variables that the user has set are kept.
    """
    global _process_is_ours
    _process_is_ours = True
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # no faster here, and it prints a notice
    os.environ.setdefault("XLA_FLAGS", " ".join(XLA_FLAGS))


@contextmanager
def quick_import() -> Iterator[None]:
    """After `use_one_thread`, importing TensorFlow within this takes a third less time."""
    if not _process_is_ours or KERAS_CHOICE in os.environ:
        yield
        return
    os.environ[KERAS_CHOICE] = "1"  # TensorFlow loads that old Keras only if it is installed
    gc.disable()
    try:
        yield
    finally:
        del os.environ[KERAS_CHOICE]
        gc.freeze()  # what was imported stays for good, so no collection need look at it
        gc.enable()
