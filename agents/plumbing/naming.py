"""Finding the code that a user names as `module:name`. This needs no TensorFlow."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from agents.plumbing.errors import BadPart, SettingError

PARTS = ("network", "target", "loss", "explore", "head")


def search_current_folder() -> None:
    """An installed command does not do so by itself."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def named_parts(settings: Mapping[str, Any]) -> dict[str, str]:
    return {name: settings[name] for name in PARTS if ":" in str(settings.get(name))}


def find_parts(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each part's function or None, with its share of `part_arg`; and the other keywords."""
    others, functions = dict(keywords), dict.fromkeys(PARTS)
    arguments = others.pop("part_arg", None) or {}
    unused = set(arguments)
    for name in PARTS:
        if callable(given := others.get(name)) or ":" in str(given):
            function = given if callable(given) else _find(name, str(given))
            own = arguments.keys() & (inspect.signature(function).parameters if arguments else ())
            functions[name] = partial(function, **{key: arguments[key] for key in own})
            unused -= own
            del others[name]
    if unused and any(functions.values()):
        raise SettingError("part_arg", f"names {min(unused)}, which none of the parts takes")
    return functions, others


def _find(kind: str, name: str) -> Any:
    search_current_folder()
    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:  # The user's module may raise anything.
        raise BadPart(
            f"cannot import the {kind} {name}: {type(error).__name__}: {error}"
        ) from error
    if not callable(function):
        raise BadPart(f"the {kind} {name} is no function")
    return function
