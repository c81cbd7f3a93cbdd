"""The shape that docs/architecture.md describes."""

import ast
import re
from graphlib import TopologicalSorter

from commands import ROOT

LAYERS = ["sumtree", "agents", "dqn_lab.lazy", "dqn_lab.errors", "dqn_lab.cartpole"]
LAYERS += [f"dqn_lab.{name}" for name in ("tasks", "reports", "runs", "studies", "cli")] + ["run_"]


def imports_by_module():
    packages = (
        path for name in ("agents", "maze_env", "dqn_lab") for path in (ROOT / name).rglob("*.py")
    )
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): path
        for path in (*ROOT.glob("*.py"), *packages)
        if path.name != "__init__.py"
    }

    def imported(path):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (node.module, *(f"{node.module}.{each.name}" for each in node.names))
            elif isinstance(node, ast.Import):
                yield from (each.name for each in node.names)

    return {module: set(imported(path)) & paths.keys() for module, path in paths.items()}


def test_imports_point_one_way_and_have_no_cycle():
    def layer(module):
        return next((n for n, name in enumerate(LAYERS) if module.startswith(name)), 1)

    imports = imports_by_module()
    TopologicalSorter(imports).prepare()  # This raises if there is a cycle.
    pairs = [(module, other) for module in imports for other in imports[module]]
    assert [(a, b) for a, b in pairs if layer(a) < layer(b)] == []
    roots = [{a.split(".")[0], b.split(".")[0]} for a, b in pairs]
    assert {"agents", "maze_env"} not in roots


def test_plain_double_dqn_is_a_short_read():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    files = re.findall(r"^\| \d \| `(\S+)`", page, re.MULTILINE)
    lines = sum(len((ROOT / "agents" / name).read_text("utf-8").splitlines()) for name in files)
    assert len(files) == 6 and lines <= 600
