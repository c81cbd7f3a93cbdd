"""Write a notebook beside each chapter of the tutorial: python -m docs.tools.notebooks"""

import doctest
import re
from pathlib import Path

import jupytext

from docs.tools.pages import CHAPTERS, FENCE, Block, commands

FIRST_CELL = """```python
import os
from pathlib import Path

if Path.cwd().name == "tutorial":
    os.chdir("../..")  # to the project's folder
```

"""
ANSWER = re.compile(r"(^<details>.*?^</details>$)", re.DOTALL | re.MULTILINE)
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write(chapter: Path) -> Path:
    # An answer stays one cell of text, and so stays folded.
    parts = ANSWER.split(chapter.read_text("utf-8"))
    text = "".join(
        _as_text(part) if ANSWER.match(part) else FENCE.sub(_as_cells, part) for part in parts
    )
    text = re.sub(r"\]\((\d\d-[\w-]+)\.md", r"](\1.ipynb", text)
    notebook = jupytext.reads(FIRST_CELL + text, "md")
    notebook.metadata = {"kernelspec": KERNEL}
    jupytext.write(notebook, path := chapter.with_suffix(".ipynb"))
    return path


def _as_cells(fence: re.Match[str]) -> str:
    block = Block(*fence.groups(""))
    if block.language == "math":
        return f"$$\n{block.text}$$"
    if block.language in ("sh", "console"):
        cells = [f"!{command.line}\n" for command in commands([block])]
    elif block.language == "pycon":
        examples = doctest.DocTestParser().get_examples(block.text)
        ends = "".join(example.source + "\0" * bool(example.want) for example in examples)
        cells = [cell for cell in ends.split("\0") if cell]  # A cell shows its last value alone.
    elif block.is_python_to_run:
        cells = [block.text]
    else:
        return _as_text(fence[0])
    return "\n\n".join(f"```python\n{cell}```" for cell in cells)


def _as_text(markdown: str) -> str:
    return f"<!-- #region -->\n{markdown}\n<!-- #endregion -->"


if __name__ == "__main__":
    for chapter in CHAPTERS:
        print(write(chapter))
