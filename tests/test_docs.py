"""The docs quote real code, their examples run, and what they name exists."""

import doctest
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNERS = ["run_maze.py", "run_pendulum.py", "run_gym.py", "run_study.py"]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)


def pages_with(text):
    pages = [page for page in PAGES if text in read(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def unindented(code):
    return "\n".join(line.strip() for line in code.splitlines())


@cache
def flags_of(runner):
    command = [sys.executable, ROOT / runner, "--help"]
    return set(re.findall(r"--[a-z][\w-]+", subprocess.check_output(command, text=True)))


@pages_with("<!-- from")
def test_quoted_code_is_the_source(page):
    quotes = re.findall(r"<!-- from (\S+) -->\n```python\n(.*?)```", read(page), re.DOTALL)
    assert len(quotes) == read(page).count("<!-- from")
    for source, code in quotes:
        assert unindented(code) in unindented(read(source))


@pages_with("```pycon")
def test_examples_give_what_they_show(page):
    text = "\n".join(blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert tried > 0 and failed == 0


def test_the_users_own_ideas_run():
    target_example, network_example, *_ = blocks("docs/tutorial/12-your-own-idea.md", "python")
    assert len(target_example.splitlines()) < 30
    names = {}
    exec(target_example, names)
    assert names["bias"]["clipped_target"] < names["bias"]["dqn_target"]
    exec(network_example, names)
    assert "eval_net/second/w" in names["agent"].variables.read()


def test_the_debugger_walk_reaches_the_update_in_five_calls(tmp_path):
    typed = "".join(blocks("docs/tutorial/03-dqn.md", "pdb")) + "quit\nquit\n"
    command = [sys.executable, "-m", "pdb", ROOT / "run_maze.py", "--driver", "python"]
    shown = subprocess.run(command, input=typed, cwd=tmp_path, capture_output=True, text=True)
    calls = re.findall(r"\.py\(\d+\)(\w+)\(\)", shown.stdout)
    assert calls[calls.index("main") :][:5] == ["main", "train", "run", "learn", "update"]
    assert "***" not in shown.stdout  # how pdb reports an error
    assert shown.stdout.count("array(") >= 4


@pages_with("](")
def test_links_lead_to_files(page):
    links = [link.split("#")[0] for link in re.findall(r"\]\((?!http)([^)]+)\)", read(page))]
    assert [link for link in links if not (page.parent / link).exists()] == []


@pages_with("python run_")
def test_commands_use_real_flags(page):
    for runner, rest in re.findall(r"python (run_\w+\.py)([^`\n]*)", read(page)):
        assert set(re.findall(r"--[a-z][\w-]+", rest)) <= flags_of(runner)


@pytest.mark.parametrize("runner", RUNNERS)
def test_every_flag_is_documented(runner):
    text = read("docs/reference.md") + read("docs/studies.md") * (runner == "run_study.py")
    flags = {flag.replace("--no-", "--") for flag in flags_of(runner)} - {"--help"}
    assert flags <= {flag.replace("--no-", "--") for flag in re.findall(r"--[a-z][\w-]+", text)}


def test_every_mistake_has_its_test():
    tests = "".join(read(path) for path in (ROOT / "tests").rglob("test_*.py"))
    faults = set(re.findall(r"`(fault_\d\d)`", read("docs/mistakes.md")))
    assert len(faults) == 24
    assert [fault for fault in faults if f"def test_{fault}" not in tests] == []
