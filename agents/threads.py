"""Settings for the whole process. A program makes them; importing the library does not."""

import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

ONE_KERNEL = "xla_cpu_small_while_loop_byte_threshold=100000000"  # see fused/kernel.py
FOR_TINY_PRODUCTS = (
    "--xla_disable_hlo_passes=transpose-folding",  # XLA tiles no product with a transposed operand
    "--xla_cpu_experimental_ynn_fusion_type=",  # YNNPACK's products would run on another thread
)
# Not `xla_cpu_copy_insertion_use_region_analysis`: in one kernel, it gives wrong weights.
XLA_FLAGS = (
    "--xla_cpu_multi_thread_eigen=false",
    "--xla_backend_optimization_level=1",  # higher levels leave short rows unvectorised
    "--xla_cpu_prefer_vector_width=512",  # where the processor has such registers
    f"--xla_backend_extra_options={ONE_KERNEL},xla_cpu_disable_tiled_emitter=1",
)
KERAS_CHOICE = "TF_USE_LEGACY_KERAS"

FOR_SMALL_OPS = {
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_ENABLE_ONEDNN_OPTS": "0",  # no faster here, and it prints a notice
    "XLA_FLAGS": " ".join(XLA_FLAGS + FOR_TINY_PRODUCTS),
}

_process_is_ours = _shares_cores = _has_session = False
_threads = 0  # 0 leaves them to the environment variable


def use_one_thread(shares_cores: bool = False) -> None:
    """Run each op on one thread, since ours are too small to gain from more, and tune XLA.

    Call this before TensorFlow is imported, which then leaves Keras out. Environment
    variables that the user has set are kept.
    """
    global _process_is_ours, _shares_cores
    _process_is_ours, _shares_cores = True, shares_cores
    for name, value in FOR_SMALL_OPS.items():
        os.environ.setdefault(name, value)


def suit_a_wide_network() -> None:
    """After `use_one_thread`: XLA's own kernels for products, on two threads. Workers inherit
    the flags, so that a job's rounding does not depend on the jobs before it.
    """
    global _threads
    if not _shares_cores:
        _replace("XLA_FLAGS", " ".join(XLA_FLAGS))
        if _is_ours("TF_NUM_INTRAOP_THREADS"):
            _threads = max(_threads, min(2, count_cores()))


def suit_a_large_network() -> None:
    """After `use_one_thread`: oneDNN, and all cores unless other jobs share them."""
    global _threads
    if platform.machine() in ("x86_64", "AMD64"):
        _replace("TF_ENABLE_ONEDNN_OPTS", "1")
    suit_a_wide_network()
    if _is_ours("TF_NUM_INTRAOP_THREADS") and not _shares_cores:
        _threads = count_cores()


def threads_for_session() -> int:
    """The first session makes TensorFlow's thread pool, so nothing changes after it."""
    global _has_session
    _has_session = True
    return _threads


def count_cores() -> int:
    return os.process_cpu_count() or 1


def _is_ours(name: str) -> bool:
    return _process_is_ours and not _has_session and os.environ.get(name) == FOR_SMALL_OPS[name]


def _replace(name: str, value: str) -> None:
    if _is_ours(name):
        os.environ[name] = value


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
