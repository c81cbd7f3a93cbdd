"""Installations that differ from the developers' own."""

import re
import tomllib
from importlib import metadata

from commands import ROOT
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from dqn_lab.runs import folder


def test_case_36_no_space_is_subscripted_at_import(fresh_python):
    """Before Gymnasium 1.2.2, `Discrete` is not generic."""
    code = """
import gymnasium
gymnasium.spaces.Discrete.__class_getitem__ = None
import run_gym, run_maze, run_pendulum, run_study, agents.tabular
print("imported")
"""
    assert fresh_python(code) == "imported"


def test_case_37_tensorflow_may_go_by_another_name(monkeypatch):
    real = metadata.distributions
    known = {"tensorflow": "absent", "tensorflow-cpu": "numpy"}
    monkeypatch.setattr(metadata, "distributions", lambda name: real(name=known.get(name, name)))
    versions = folder.versions.__wrapped__()
    assert "tensorflow-cpu" in versions and "tensorflow" not in versions


def test_case_38_tables_run_with_no_folder_for_numbas_cache(fresh_python, tmp_path):
    code = f"""
import sys, tempfile
def refuse(*_, **__):
    raise PermissionError
tempfile.TemporaryFile = refuse  # with which Numba tries a folder
sys.path.insert(0, {str(ROOT)!r})
import run_pendulum
run_pendulum.main("--episodes 2 --eval-episodes 0 --no-pictures".split())
"""
    assert "Run folder" in fresh_python(code, tmp_path)


def test_case_39_only_pythons_that_tensorflow_has_wheels_for_are_promised():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    admitted = SpecifierSet(project["requires-python"]).filter(f"3.{n}" for n in range(9, 20))
    assert list(admitted) == ["3.14"] == (ROOT / ".python-version").read_text().split()
    assert re.search(r"Python 3\.14.*Intel", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)


def test_case_40_only_the_tensorflow_that_our_xla_flags_were_run_on_is_admitted():
    tensorflow = Requirement((ROOT / "requirements.txt").read_text().splitlines()[0])
    assert list(tensorflow.specifier.filter(["2.21.0", "2.22.1", "2.23.0"])) == ["2.22.1"]
