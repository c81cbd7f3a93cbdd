"""How large a network will be, before it is built."""

from itertools import pairwise
from typing import NamedTuple

from agents.plumbing.spaces import Encoder
from agents.settings import Settings

LARGE = 50_000_000  # products in one pass over a batch. From here on, more cores pay.


class Size(NamedTuple):
    weights: int
    widest: int  # values in one tensor, for one state
    is_large: bool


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
        products * settings.batch_size >= LARGE,
    )
