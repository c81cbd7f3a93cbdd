"""Settings and fixtures that all tests share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")  # the networks here are tiny
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def public_mazes():
    """Other people's maze files, which lie beside the checkout and are no part of it."""
    folder = ROOT.parent / "shared" / "mazes"
    if not folder.is_dir():
        pytest.skip("the public mazes are absent")
    return folder


@pytest.fixture
def fresh_python():
    """Runs code in a new interpreter, and returns what it printed."""

    def run(code, folder=ROOT):
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
