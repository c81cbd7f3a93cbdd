"""Run folders that users have touched, and names and moments that are out of the ordinary."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from commands import (
    ROOT,
    TABLE,
    attempt,
    finish,
    in_empty_folder,  # noqa: F401
    refused,
    run,
    start,
)

from benchmarks.kills import differences
from dqn_lab.errors import quote

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or file names")

SAVED_AGAIN = {
    "windows": lambda path: path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n")),
    "no last line end": lambda path: path.write_bytes(path.read_bytes().rstrip()),
    "pandas": lambda path: pd.read_csv(path).astype(float).to_csv(path),
    "sorted": lambda path: pd.read_csv(path).iloc[::-1, ::-1].to_csv(path, index=False),
    "spreadsheet": lambda path: pd.read_csv(path).to_csv(
        path, sep=";", decimal=",", index=False, encoding="utf-8-sig"
    ),
}


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_case_32_logs_that_were_saved_again_lose_no_row(how):
    command = f"{TABLE} --horizon 2000 --eval-every 100"
    run(f"{command} --out a")
    for path in Path("a").glob("*.csv"):
        SAVED_AGAIN[how](path)
    run("maze --resume a --steps 3000")
    run(f"{command} --steps 3000 --out whole")
    assert differences(Path("a"), Path("whole")) == []


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda log: log.rename(columns={"return": "score"}), "has no column 'return'"),
        (lambda log: log.assign(note="mine"), "a column of your own, 'note'"),
        (lambda log: log.drop(index=3), "shorter than at the checkpoint"),
        (lambda log: log.assign(length=log["length"].where(log.index != 3)), "line 5 lacks"),
    ],
)
def test_case_35_an_edited_log_gets_one_line(edit, cause):
    run(f"{TABLE} --out a")
    edit(pd.read_csv("a/episodes.csv")).to_csv("a/episodes.csv", index=False)
    assert cause in refused("maze --resume a --steps 3000")
    assert attempt("maze --evaluate a").status in (0, 2)


@posix_only
@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.txt"), "迷宫.txt"])
def test_case_35_any_file_name_gives_a_result_and_no_warning(name):
    Path(name).write_text("S.\n.G\n")
    command = f"{TABLE} --maze {name} --pictures --out {name}.run"
    ended = finish(start(command, {"PYTHONIOENCODING": "ascii"}))
    assert ended.status == 0, ended.err
    legend, *progress = filter(None, ended.err.splitlines())
    assert legend.endswith("is read as floor=.,start=S,goal=G")
    assert all(line.startswith("double-q on") for line in progress)
    assert Path(f"{name}.run/report.png").exists()


INTERRUPT_AT_IMPORT = """
import runpy, signal, sys
def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
sys.argv = [{runner!r}, *{flags!r}.split()]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize(
    ("runner", "flags", "module"),
    [
        *((runner, "", "numpy") for runner in ("maze", "pendulum", "gym", "study")),
        ("maze", "--solve", "scipy.sparse._csr"),
    ],
)
def test_case_35_ctrl_c_during_imports_gets_one_line(runner, flags, module):
    code = INTERRUPT_AT_IMPORT.format(
        module=module, runner=str(ROOT / f"run_{runner}.py"), flags=flags
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    ended = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (ended.returncode, ended.stderr.split()) == (130, [b"interrupted"])


@posix_only
def test_case_33_ctrl_c_as_the_seeds_begin_loses_none():
    process = start(f"{TABLE} --seeds 6 --out a", start_new_session=True)
    while process.poll() is None and not Path("a/config.json").exists():
        pass
    os.killpg(process.pid, signal.SIGINT)
    ended = finish(process)
    assert (ended.status, "Traceback" in ended.err) == (130, False)
    Path("a/seed-4").mkdir(exist_ok=True)
    Path("a/seed-4/maze.txt").write_text("half a folder")
    assert "6 seeds" in run("maze --resume a").out
    assert json.loads(Path("a/summary.json").read_text())["failed"] == {}


def test_case_44_advice_is_quoted_for_the_users_shell():
    assert quote(r"runs\first", "nt") == r"runs\first"
    assert quote(r"my runs\a&b", "nt") == r'"my runs\a&b"'
    assert quote("my runs/a", "posix") == "'my runs/a'"
