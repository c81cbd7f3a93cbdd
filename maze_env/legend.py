"""What the symbols in a maze file mean."""

import re
import shlex
from collections.abc import Iterable

from maze_env.grid import MazeError

BLANK = " "
MARKS = {"wall": "#", "floor": ".", "start": "S", "goal": "G", "pit": "H"}
# Each symbol's mark. The goals' letters stay apart, since a maze may use only one of them.
USUAL = {**dict.fromkeys("#%1", "#"), **dict.fromkeys(".0", "."), **dict.fromkeys("SA", "S")}
USUAL |= {symbol: symbol for symbol in "GBEFH~ "}
PIXELS = {"dark": "#", "light": "."}
KINDS = {mark: kind for kind, mark in MARKS.items()} | dict.fromkeys("BE", "goal")
MOST_LISTED = 8


def read_legend(text: str) -> dict[str, str]:
    """`wall=X,floor=O` → each symbol's mark. A kind may be repeated."""
    given: dict[str, str] = {}
    for entry in text.split(",") if text else ():
        kind, equals, symbol = (part.strip() for part in entry.partition("="))
        if kind.lower() not in MARKS or not equals:
            raise MazeError(f"--legend takes KIND=SYMBOL for {', '.join(MARKS)}, not {entry!r}")
        symbol, mark = BLANK if symbol.lower() in ("", "space") else symbol, MARKS[kind.lower()]
        if given.setdefault(symbol, mark) != mark:
            raise MazeError(f"--legend gives {symbol!r} two meanings")
    return given


class Legend:
    """Turns cells into marks, and notes the symbols that it has met."""

    def __init__(self, text: str = "", usual: dict[str, str] = USUAL) -> None:
        self.given = read_legend(text)
        self.met: dict[str, str] = {}
        self.unknown: dict[str, str] = {}  # each with its first place
        # A kind that is named has only the symbols that are named, but a blank stays floor.
        named = {KINDS[mark] for mark in self.given.values()}
        self.marks = {s: mark for s, mark in usual.items() if KINDS.get(mark) not in named}
        self._add({})

    def adapt(self, drawn: list[str], one_character_each: bool) -> None:
        """Other walls count where the lines that are `drawn` have none of the usual ones."""
        if one_character_each:
            self.given = {each: mark for text, mark in self.given.items() for each in text}
        seen, more = set("".join(drawn).upper()), {}
        if "#" not in {self.marks.get(symbol) for symbol in seen} | {*self.given.values()}:
            walls = next((style for style in ("+-|", "X", "*") if seen.issuperset(style)), "")
            more = dict.fromkeys(walls, "#")
        if "X" in more | self.given and not seen & set(".0"):
            more["O"] = "."
        self._add(more)

    def _add(self, more: dict[str, str]) -> None:
        marks = self.marks | more | {symbol.upper(): mark for symbol, mark in self.given.items()}
        self.marks = marks | {symbol.lower(): mark for symbol, mark in marks.items()} | self.given

    def translate(self, cells: list[str], line: int) -> str:
        for cell in dict.fromkeys(cells):
            if cell in self.marks:
                self.met[cell] = self.marks[cell]
            elif cell not in self.unknown and len(self.unknown) < MOST_LISTED:
                self.unknown[cell] = f"line {line}, column {cells.index(cell) + 1}"
        return "".join([self.marks.get(cell, "?") for cell in cells])

    def check(self, blanks_are_cells: bool) -> None:
        """Refuse symbols that have no meaning, or whose usual one is unlikely."""
        if self.unknown:
            place, listed = next(iter(self.unknown.values())), [cell[:20] for cell in self.unknown]
            problem = f"{place}: unknown symbol{'s' * (len(listed) > 1)} {_quoted(listed)}"
            raise MazeError(f"{problem}. {self._offer(listed)}")
        floors = [symbol for symbol, mark in self.met.items() if mark == "."]
        floors = sorted({*map(str.upper, floors), *[BLANK] * blanks_are_cells})
        if len(floors) > 1 and "#" not in self.met.values() and not self.given:
            problem = f"there is no wall, and {_quoted(floors)} would both be floor"
            raise MazeError(f"{problem}. {self._offer(floors)}")

    def _offer(self, symbols: list[str]) -> str:
        entries = _entries(self.given.items()) + [f"KIND={_typed(symbol)}" for symbol in symbols]
        return (
            f"Give --legend {shlex.quote(','.join(entries))}, with KIND one of {', '.join(MARKS)}"
        )

    def text(self) -> str:
        """The legend that was used, in the form that `--legend` takes."""
        return ",".join(_entries((s, mark) for s, mark in self.met.items() if mark in KINDS))


def _entries(marks: Iterable[tuple[str, str]]) -> list[str]:
    in_order = sorted(marks, key=lambda pair: list(KINDS).index(pair[1]))
    return [f"{KINDS[mark]}={_typed(symbol)}" for symbol, mark in in_order]


def _typed(symbol: str) -> str:
    return re.sub(r"\s", "space", symbol)


def _quoted(symbols: list[str]) -> str:
    return ", ".join(map(repr, symbols))
