"""Compiling with Numba."""

import inspect
import zlib
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from numba import njit


def compiled(
    function: Callable[..., Any], signature: Any = None, calls: ModuleType | None = None, **how: Any
) -> Any:
    """The machine code is kept for the next run, where there is a folder to keep it in.

    Numba renews it only when the function's own file changes. If it `calls` into another module,
    it is kept under a name that changes with that module's text.
    """
    if calls:
        function.__qualname__ = (
            f"{function.__name__}_{zlib.crc32(inspect.getsource(calls).encode()):x}"
        )
    try:
        return njit(signature, cache=True, error_model="numpy", **how)(function)
    except RuntimeError:  # No folder is writable.
        return njit(signature, error_model="numpy", **how)(function)


inlined = partial(compiled, forceinline=True)
