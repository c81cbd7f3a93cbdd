"""Importing on first use. TensorFlow takes seconds to load, and `--help` or a table needs none."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def on_first_use(package: str, *modules: str, **modules_of_names: str) -> Callable[[str], Any]:
    """A `__getattr__` for a package, which gives its `modules` and the names from others."""

    def find(name: str) -> Any:
        if name in modules:
            return import_module(f"{package}.{name}")
        if name in modules_of_names:
            return getattr(import_module(f"{package}.{modules_of_names[name]}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
