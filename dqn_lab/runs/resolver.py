"""The one order in which a run's settings are resolved."""

from collections.abc import Iterator, Mapping
from typing import Any

from dqn_lab.tasks.task import Values

# A later one wins.
ORDER = ("default", "task", "agent", "preset", "derived", "weights", "saved", "flag")
NO_OPINION = object()  # from a rule that leaves the value to the layers below it


class Resolver(Mapping[str, Any]):
    """Each setting's final value, from the last layer that has one.

    A layer may hold a rule in place of a value. A rule is given this resolver, so whatever it
    reads is final too.
    """

    def __init__(self, **layers: Values) -> None:
        self.layers = {source: layers.get(source, {}) for source in ORDER}

    def __getitem__(self, name: str) -> Any:
        return self.resolve(name)[0]

    def resolve(self, name: str, up_to: str = ORDER[-1]) -> tuple[Any, str]:
        """The value, and where it came from."""
        for source in reversed(ORDER[: ORDER.index(up_to) + 1]):
            value = self.layers[source].get(name, NO_OPINION)
            if callable(value):
                value, source = value(self), "derived"
            if value is not NO_OPINION:
                return value, source
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.layers["default"])

    def __len__(self) -> int:
        return len(self.layers["default"])
