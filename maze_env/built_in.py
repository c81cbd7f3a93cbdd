"""The mazes that come with the project."""

from typing import NamedTuple


class BuiltIn(NamedTuple):
    text: str
    rewards: str
    gamma: float


BUILT_IN = {
    "classic": BuiltIn(
        """
        S...
        ..H.
        ..G.
        ....
        """,
        "sparse",
        0.9,
    ),
    "two-pits": BuiltIn(
        """
        S...
        ..H.
        .HG.
        ....
        """,
        "sparse",
        0.9,
    ),
    # Two routes of four moves. The upper one crosses a cell whose reward is noisy.
    "risky": BuiltIn(
        """
        ~..
        S#G
        ...
        """,
        "sparse",
        0.9,
    ),
    # Sutton & Barto (2018), Example 8.1.
    "dyna": BuiltIn(
        """
        .......#G
        ..#....#.
        S.#....#.
        ..#......
        .....#...
        .........
        """,
        "sparse",
        0.95,
    ),
    # Sutton & Barto (2018), Example 6.6. Here a fall ends the episode.
    "cliff": BuiltIn(
        """
        ............
        ............
        ............
        SHHHHHHHHHHG
        """,
        "cliff",
        1.0,
    ),
}
