"""The docs' fenced blocks. docs/contributing.md says what each kind is held to."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CHAPTERS = sorted((ROOT / "docs" / "tutorial").glob("[0-9]*.md"))

FENCE = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
QUOTE = re.compile(r"# From (\S+)\n")
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")


class Block(NamedTuple):
    note: str  # the comment above it
    language: str
    text: str

    @property
    def source(self) -> Path | None:
        """The file that it quotes."""
        quote = QUOTE.match(self.text) or re.fullmatch(r"part of (\S+)", self.note)
        return ROOT / quote[1] if quote else None

    @property
    def is_python_to_run(self) -> bool:
        return self.language in ("python", "pycon") and not QUOTE.match(self.text)


class Command(NamedTuple):
    line: str
    shown: str  # the part of its output that the page shows


def blocks(page: Path) -> list[Block]:
    return [Block(*found) for found in FENCE.findall(page.read_text("utf-8"))]


def commands(fenced: list[Block]) -> list[Command]:
    found: list[Command] = []
    for block in fenced:
        if block.language == "sh":
            found += [Command(line, "") for line in block.text.splitlines()]
        elif block.language == "console":
            for part in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                found.append(Command(*part.split("\n", 1)))
        elif block.note == "output continues":
            found[-1] = found[-1]._replace(shown=found[-1].shown + block.text)
    return found


def first_missing_line(shown: str, output: str, tolerance: float = 0.002) -> str | None:
    """Each line shown must be in the output, in order. Last digits differ between processors."""
    remaining = iter(output.splitlines())
    for line in shown.splitlines():
        if line.strip(". ") and not any(_match(line, other, tolerance) for other in remaining):
            return line
    return None


def _match(line: str, other: str, tolerance: float) -> bool:
    if NUMBER.sub("#", line).replace(" ", "") != NUMBER.sub("#", other).replace(" ", ""):
        return False
    pairs = zip(NUMBER.findall(line), NUMBER.findall(other), strict=True)
    return all(abs(float(first) - float(second)) <= tolerance for first, second in pairs)
