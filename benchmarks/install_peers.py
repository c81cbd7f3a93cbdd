"""Install each peer from PyPI into a virtual environment of its own."""

import argparse
import os
import subprocess
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DEFAULT_FOLDER = ROOT / ".peers"

# The arguments of each `pip install`, in order.
PEERS = {
    "sb3": [
        ["torch==2.16.0", "stable-baselines3==2.9.2", "pygame-ce", "swig", "setuptools"],
        ["--no-build-isolation", "box2d-py"],
        ["minatar", "ale-py", "opencv-python-headless"],
    ],
    "tianshou": [["torch==2.16.0", "tianshou==2.1.0"]],
    "rejax": [["rejax==0.1.3", "gymnax==0.0.9", "jax==0.12.2"]],  # It fails on gymnax 1.
}


def python_of(peer: str, folder: Path) -> Path:
    return folder.absolute() / peer / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.install_peers", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PEER", help=f"of {', '.join(PEERS)} (all)")
    parser.add_argument("--peers", type=Path, default=DEFAULT_FOLDER, help="the folder (.peers)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PEERS):
        parser.error(f"no such peer: {', '.join(sorted(unknown))}")
    for peer in options.names or PEERS:
        venv.create(options.peers / peer, with_pip=True)
        python = python_of(peer, options.peers)
        variables = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
        for arguments in PEERS[peer]:
            subprocess.run([python, "-m", "pip", "install", *arguments], env=variables, check=True)


if __name__ == "__main__":
    main()
