"""The fused loop under the runners' XLA flags, which hold for a whole process."""

import json
import re

PROGRAM = """
import json, os
from agents.threads import use_one_thread
use_one_thread()
os.environ["XLA_FLAGS"] += " --xla_dump_to={folder}"
from benchmarks.agreement import make_drivers
gaps = []
for settings in {cases}:
    runs = make_drivers(**settings)
    for driver in runs:
        driver.run(90)
    fused, python = (driver.agent.variables.read_packed() for driver in runs)
    gaps.append(float(abs(fused - python).max()))
print(json.dumps(gaps))
"""


def test_a_small_net_is_one_kernel_a_wide_one_is_not_and_both_learn_the_same(
    fresh_python, tmp_path
):
    small = {"hidden": (64, 40), "double": True, "prioritized": True, "dueling": True, "n_step": 2}
    program = PROGRAM.format(folder=tmp_path.as_posix(), cases=[small, {"hidden": (200,)}])
    assert max(json.loads(fresh_python(program))) < 1e-4
    compiled = [path.read_text() for path in sorted(tmp_path.glob("*after_optimizations.txt"))]
    entries = [text.partition("\nENTRY")[2] for text in compiled]
    assert [bool(re.search(r"\) while\(", entry)) for entry in entries] == [False, True]
