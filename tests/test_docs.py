"""The docs quote real code and output, their examples run, and what they name exists."""

import doctest
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from commands import MAINS, in_empty_folder  # noqa: F401

from docs.tools import flags
from docs.tools.pages import CHAPTERS, PAGES, QUOTE, ROOT, blocks, commands, first_missing_line
from dqn_lab.runs.run import Run

TUTORIAL = ROOT / "docs" / "tutorial"


def read(page):
    return page.read_text(encoding="utf-8")


def pages_with(*texts):
    pages = [page for page in PAGES if any(text in read(page) for text in texts)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def unindented(code):
    return "\n".join(line.strip() for line in code.splitlines())


def flags_in(text):
    return {flag.replace("--no-", "--") for flag in re.findall(r"--[a-z][\w-]+", text)}


@pages_with("\n# From ", "\n<!-- part of")
def test_quoted_code_is_the_source(page):
    quotes = [block for block in blocks(page) if block.source]
    assert len(quotes) == len(re.findall(r"^(# From|<!-- part of) ", read(page), re.MULTILINE))
    for quote in quotes:
        assert unindented(QUOTE.sub("", quote.text)) in unindented(read(quote.source))


def test_the_chapters_build_all_of_the_file_from_scratch():
    source = ROOT / "examples" / "double_dqn_from_scratch.py"
    quoted = "".join(b.text for page in CHAPTERS for b in blocks(page) if b.source == source)
    code = read(source).split('"""\n', 1)[1].splitlines()
    assert [line for line in code if line not in quoted and not line.startswith("#")] == []


@pages_with("\n```pycon")
def test_examples_give_what_they_show(page):
    names, runner = {"__name__": "page"}, doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for block in blocks(page):
        if block.is_python_to_run and block.note != "after the commands":
            if block.language == "python":
                exec(block.text, names)
                continue
            examples = doctest.DocTestParser().get_doctest(block.text, names, page.name, None, 0)
            runner.run(examples, clear_globs=False)
            names = examples.globs
    assert runner.tries > 0 and runner.failures == 0


class Explained(BaseException):
    pass


@pytest.mark.parametrize(
    "command",
    [
        command
        for page in CHAPTERS
        for command in commands(blocks(page))
        if command.shown and re.match(r"python run_maze.py.* --(explain|solve)", command.line)
    ],
    ids=lambda command: command.line,
)
def test_quoted_updates_are_what_is_printed(command, monkeypatch, capsys):
    """How a run ends is left to `benchmarks.docs`, and so is the slow compiler."""
    explain = Run._print_an_update

    def explain_and_stop(run):
        explain(run)
        raise Explained

    monkeypatch.setattr(Run, "_print_an_update", explain_and_stop)
    monkeypatch.syspath_prepend(ROOT)
    more = ["--driver", "python"] * ("--explain" in command.line)
    with suppress(Explained):
        MAINS["maze"]([*command.line.split()[2:], "--no-pictures", *more])
    shown = command.shown.split("Greedy path")[0]
    assert first_missing_line(shown, capsys.readouterr().out) is None


def test_quoted_output_must_match_in_order_in_words_and_in_numbers():
    output = "y 0.722\nloss 1\ny -0.5"
    assert first_missing_line("y  0.723\n...\ny -0.500", output) is None
    assert first_missing_line("y 0.73", output) == "y 0.73"
    assert first_missing_line("gain 1", output) == "gain 1"
    assert first_missing_line("loss 1\ny 0.722", output) == "y 0.722"


def test_the_debugger_walk_reaches_the_update_in_five_calls(tmp_path):
    (walk,) = [b.text for b in blocks(TUTORIAL / "05-double-dqn.md") if b.note == "typed into pdb"]
    command = [sys.executable, "-m", "pdb", ROOT / "run_maze.py", "--driver", "python"]
    typed = walk + "quit\nquit\n"
    shown = subprocess.run(command, input=typed, cwd=tmp_path, capture_output=True, text=True)
    calls = re.findall(r"\.py\(\d+\)(\w+)\(\)", shown.stdout)
    assert calls[calls.index("main") :][:5] == ["main", "train", "run", "learn", "update"]
    assert "***" not in shown.stdout  # how pdb reports an error
    assert shown.stdout.count("array(") >= 4


def test_a_notebook_runs_a_chapters_code_and_commands_but_no_quote_or_answer(tmp_path):
    jupytext = pytest.importorskip("jupytext")
    from docs.tools import notebooks

    chapter = tmp_path / "01-some.md"
    chapter.write_text(
        "# Title\n\n```pycon\n>>> x = 1\n>>> x\n1\n>>> x + 1\n2\n```\n\n"
        "```python\n# From sumtree.py\nquoted()\n```\n\n"
        "```console\n$ python run_maze.py\nSolved\n```\n\n"
        "<details><summary>Answer</summary>\n\n```python\nanswer()\n```\n\n</details>\n"
    )
    cells = jupytext.read(notebooks.write(chapter)).cells
    code = [cell.source for cell in cells[1:] if cell.cell_type == "code"]
    assert code == ["x = 1\nx", "x + 1", "!python run_maze.py"]
    assert "answer()" in cells[-1].source


@pages_with("](")
def test_links_lead_to_files(page):
    links = [link.split("#")[0] for link in re.findall(r"\]\((?!http)([^)]+)\)", read(page))]
    assert [link for link in links if not (page.parent / link).exists()] == []


@pages_with("python run_")
def test_commands_use_real_flags(page):
    used = " ".join(re.findall(r"python run_\w+\.py[^`\n]*", read(page)))
    assert flags_in(used) <= flags_in(read(flags.PAGE)) | {"--help"}


def test_the_flags_page_is_what_the_parsers_give():
    assert read(flags.PAGE) == flags.page(), "run: python -m docs.tools.flags"


@pytest.mark.parametrize("runner", ["maze", "pendulum", "gym", "study"])
def test_every_flag_is_documented(runner):
    text = subprocess.check_output([sys.executable, ROOT / f"run_{runner}.py", "--help"], text=True)
    assert flags_in(text) - {"--help"} <= flags_in(read(flags.PAGE))


def test_every_mistake_has_its_test():
    tests = "".join(read(path) for path in (ROOT / "tests").rglob("test_*.py"))
    faults = set(re.findall(r"`(fault_\d\d)`", read(ROOT / "docs" / "mistakes.md")))
    assert len(faults) == 24
    assert [fault for fault in faults if f"def test_{fault}" not in tests] == []
