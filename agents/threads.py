"""Settings for the whole process. A program makes them; importing the library does not."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

ONE_KERNEL = "xla_cpu_small_while_loop_byte_threshold=100000000"  # see fused/kernel.py
# Not `xla_cpu_copy_insertion_use_region_analysis`: in one kernel, it gives wrong weights.
XLA_FLAGS = (
    "--xla_cpu_multi_thread_eigen=false",
    "--xla_backend_optimization_level=1",  # higher levels leave short rows unvectorised
    "--xla_disable_hlo_passes=transpose-folding",  # a transposed operand makes a product slow
    "--xla_cpu_experimental_ynn_fusion_type=",  # YNNPACK's products would run on another thread
    "--xla_cpu_prefer_vector_width=512",  # where the processor has such registers
    f"--xla_backend_extra_options={ONE_KERNEL},xla_cpu_disable_tiled_emitter=1",
)
KERAS_CHOICE = "TF_USE_LEGACY_KERAS"

FOR_SMALL_OPS = {
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_ENABLE_ONEDNN_OPTS": "0",  # no faster here, and it prints a notice
    "XLA_FLAGS": " ".join(XLA_FLAGS),
}

_process_is_ours = _shares_cores = False


def use_one_thread(shares_cores: bool = False) -> None:
    """Run each op on one thread, since ours are too small to gain from more, and tune XLA.

    Call this before TensorFlow is imported, which then leaves Keras out. Environment
    variables that the user has set are kept.
    """
    global _process_is_ours, _shares_cores
    _process_is_ours, _shares_cores = True, shares_cores
    for name, value in FOR_SMALL_OPS.items():
        os.environ.setdefault(name, value)


def suit_a_large_network() -> None:
    """Take back what `use_one_thread` set, if there is still time. Jobs keep to a core each."""
    if _process_is_ours and "tensorflow" not in sys.modules:
        for name in ["TF_ENABLE_ONEDNN_OPTS"] if _shares_cores else FOR_SMALL_OPS:
            if os.environ.get(name) == FOR_SMALL_OPS[name]:
                del os.environ[name]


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
