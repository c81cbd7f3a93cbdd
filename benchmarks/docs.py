"""Run every shell command in the docs, and every notebook, in a fresh clone of the last commit.

python -m benchmarks.docs                    all pages, about two hours on 2 cores
python -m benchmarks.docs README 04-dqn      the pages whose names hold these words

The other benchmarks are left out. It needs git and bash.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from docs.tools.pages import CHAPTERS, PAGES, ROOT, Command, blocks, commands, first_missing_line

SERVER = re.compile(r"tensorboard |dask |jupyter lab")  # It passes if it stays up.
SERVER_SECONDS = 10
INSTALL = ".ci/install .venv && .venv/bin/pip install -q -e '.[notebooks]'"


class Clone:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        subprocess.run(["git", "clone", "-q", ROOT, folder], check=True)
        self.variables = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}

    def install(self) -> None:
        """With all the extras, in a virtual environment that is then active."""
        subprocess.run(INSTALL, shell=True, cwd=self.folder, env=self.variables, check=True)
        self.variables["PATH"] = f"{self.folder}/.venv/bin:{self.variables['PATH']}"

    def fault_of(self, command: Command, servers: ExitStack) -> str | None:
        output = servers.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        process = subprocess.Popen(
            ["bash", "-c", command.line],
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        servers.callback(_stop, process)
        with suppress(subprocess.TimeoutExpired):
            process.wait(SERVER_SECONDS if SERVER.match(command.line) else None)
        output.seek(0)
        text = output.read()
        if process.returncode:
            return f"exit status {process.returncode}:\n{text[-2000:]}"
        line = first_missing_line(command.shown, text)
        return line and f"its output lacks {line!r}:\n{text[-4000:]}"


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def commands_for(page: Path) -> Iterator[Command]:
    yield from (each for each in commands(blocks(page)) if "-m benchmarks." not in each.line)
    if page in CHAPTERS:
        notebook = page.relative_to(ROOT).with_suffix(".ipynb")
        execute = f"python -m docs.tools.notebooks && jupyter execute {notebook}"
        yield Command(f"rm -rf runs && {execute}", "")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="WORD")
    words, faults = parser.parse_args().words or [""], 0
    with tempfile.TemporaryDirectory() as folder:
        clone = Clone(Path(folder))
        for page in PAGES:
            if any(word in page.name for word in words):
                faults += _run_page(clone, page)
            if page == ROOT / "README.md":  # Its commands must work before anything is installed.
                clone.install()
    print(f"{faults} commands failed")
    return int(faults > 0)


def _run_page(clone: Clone, page: Path) -> int:
    faults = 0
    with ExitStack() as servers:
        for command in (Command("rm -rf runs", ""), *commands_for(page)):
            began = time.perf_counter()
            fault = clone.fault_of(command, servers)
            seconds, faults = time.perf_counter() - began, faults + bool(fault)
            print(f"{page.name}, {seconds:.0f} s: {command.line}: {fault or 'ok'}", flush=True)
    return faults


if __name__ == "__main__":
    sys.exit(main())
