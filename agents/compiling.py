"""Compiling with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any], signature: Any = None, **options: Any) -> Any:
    """The machine code is kept for the next run, where there is a folder to keep it in.

    Numba renews it only when the function's own file changes, so `function` must call nothing
    from another file of ours.
    """
    try:
        return njit(signature, cache=True, error_model="numpy", **options)(function)
    except RuntimeError:  # no folder is writable
        return njit(signature, error_model="numpy", **options)(function)
