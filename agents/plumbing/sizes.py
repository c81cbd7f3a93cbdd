"""How large a network will be, before it is built."""

from itertools import pairwise
from typing import NamedTuple

from agents import threads
from agents.plumbing.spaces import Encoder
from agents.settings import Settings

# Multiplications in one pass over a batch. From the first on, a second core pays. From the
# second on, TensorFlow's own kernels beat XLA's.
WIDE, LARGE = 4_000_000, 50_000_000


class Size(NamedTuple):
    weights: int
    widest: int  # values in one tensor, for one state
    products: int  # in one pass over a batch

    @property
    def is_large(self) -> bool:
        return self.products >= LARGE

    def suit_the_process(self) -> None:
        if self.is_large:
            threads.suit_a_large_network()
        elif self.products >= WIDE:
            threads.suit_a_wide_network()


def size_of(settings: Settings, encoder: Encoder) -> Size:
    """Of the built-in network, with a plain last layer."""
    features, weights, products, widest = encoder.states or encoder.inputs, 0, 0, encoder.inputs
    for image in encoder.images:
        planes, values = image.frames * image.channels, 0
        for conv in image.convs(settings.conv):
            values, patch = conv.height * conv.width * conv.filters, conv.side**2 * planes
            weights, products = weights + patch * conv.filters, products + patch * values
            planes, widest = conv.filters, max(widest, values)
        features += values - image.frames * image.frame_size

    atoms = settings.atoms if settings.distributional or settings.quantile else 1
    widths = (features, *settings.hidden, encoder.actions * atoms)
    dense = [rows * columns for rows, columns in pairwise(widths)]
    products += sum(dense[1:] if encoder.states else dense)  # A state's row is looked up.
    return Size(
        weights + sum(dense),
        max(widest, atoms**2, *widths[1:]),
        products * settings.batch_size,
    )
