"""The runners' settings for the whole process, by the network's size. None needs TensorFlow."""

import json

import pytest

PROGRAM = """
import json, os, platform
from agents import threads
from agents.plumbing.sizes import Size
for name in threads.FOR_SMALL_OPS:
    os.environ.pop(name, None)
os.environ.update({own})
os.process_cpu_count, platform.machine = lambda: 8, lambda: "x86_64"
{before}
Size(weights=1, widest=1, products={products}).suit_the_process()
flags, onednn = map(os.environ.get, ["XLA_FLAGS", "TF_ENABLE_ONEDNN_OPTS"])
print(json.dumps([threads.threads_for_session(), "ynn_fusion_type" in str(flags), onednn]))
"""
RUNNER, WORKER = "threads.use_one_thread()", "threads.use_one_thread(shares_cores=True)"
OWN = {
    "TF_NUM_INTRAOP_THREADS": "3",
    "TF_ENABLE_ONEDNN_OPTS": "off",
    "XLA_FLAGS": "ynn_fusion_type",
}


@pytest.mark.parametrize(
    ("before", "own", "products", "expected"),
    [
        (RUNNER, {}, 3_999_999, [0, True, "0"]),
        (RUNNER, {}, 4_000_000, [2, False, "0"]),
        (RUNNER, {}, 50_000_000, [8, False, "1"]),
        (WORKER, {}, 50_000_000, [0, True, "1"]),
        (RUNNER, OWN, 50_000_000, [0, True, "off"]),
        (f"{RUNNER}; threads.threads_for_session()", {}, 50_000_000, [0, True, "0"]),
        ("", {}, 50_000_000, [0, False, None]),
    ],
    ids=["small", "wide", "large", "worker", "users-own", "too-late", "library"],
)
def test_threads_flags_and_onednn(fresh_python, before, own, products, expected):
    program = PROGRAM.format(before=before, own=own, products=products)
    assert json.loads(fresh_python(program)) == expected
