"""Calling a user's part, so that a mistake in it gets one line that names it."""

import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from agents.plumbing.errors import BadPart
from agents.tf1 import Tensor, tf

OWN_WEIGHTS = "only weights that a network or a head makes through `layers` get a gradient"


class Guarded:
    def __init__(self, kind: str, function: Any) -> None:
        plain = function.func if isinstance(function, partial) else function
        self._function, self._module = function, getattr(plain, "__module__", None)
        name = getattr(plain, "__name__", type(plain).__name__)
        self.name = f"the {kind} in {self._module}" if name == kind else f"the {kind} {name}"

    def error(self, problem: str) -> BadPart:
        return BadPart(f"{self.name} {problem}")

    def __call__(self, *arguments: Any) -> Any:
        return self.run(self._function, *arguments)

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            with tf.variable_creator_scope(self._check_variable):
                return function(*arguments)
        except BadPart:
            raise
        except Exception as error:  # The user's code may raise anything.
            frames = list(traceback.walk_tb(error.__traceback__))
            if any(map(_is_keras, (frame for frame, _ in frames))):
                raise self.error(f"uses Keras, but {OWN_WEIGHTS}") from error
            places = (
                f" at {Path(frame.f_code.co_filename).name}:{line}"
                for frame, line in reversed(frames)
                if frame.f_globals.get("__name__") == self._module
            )
            cause = next(iter(str(error).strip().splitlines()), "")
            raise self.error(
                f"failed{next(places, '')}: {type(error).__name__}: {cause}"
            ) from error

    def _check_variable(self, create: Callable[..., Any], **how: Any) -> Any:
        """`tf.get_variable` shares a weight between passes. `tf.Variable` makes one for each."""
        frames = [frame for frame, _ in traceback.walk_stack(None)]
        if any(map(_is_keras, frames)):
            raise self.error(f"uses Keras, but {OWN_WEIGHTS}")
        is_shared = any(frame.f_code.co_name == "get_variable" for frame in frames)
        is_in_a_net = tf.get_variable_scope().name.startswith(("eval_net", "target_net"))
        if how.get("trainable") is not False and not (is_shared and is_in_a_net):
            raise self.error(f"makes a tf.Variable, but {OWN_WEIGHTS}")
        return create(**how)


def _is_keras(frame: Any) -> bool:
    return frame.f_globals.get("__name__", "").startswith(("keras.", "tf_keras."))


def check_shape(
    part: Guarded, value: Any, wanted: list[Any], what: str = "gives the shape"
) -> Tensor:
    """A name in `wanted` stands for any size."""
    if not tf.is_tensor(value):
        raise part.error(f"gives a {type(value).__name__}, not a tensor")
    if not value.shape.is_compatible_with([None if isinstance(n, str) else n for n in wanted]):
        found = ("B" if size is None else size for size in value.shape)
        raise part.error(f"{what} {_listed(found)}, not {_listed(wanted)}")
    return value if what != "gives the shape" else tf.cast(value, tf.float32)


def _listed(sizes: Any) -> str:
    return f"[{', '.join(map(str, sizes))}]"
