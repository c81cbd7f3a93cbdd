"""The runners import this first, so that Ctrl-C during their other imports ends with one line."""

import os
import re
import signal
import sys


def _leave(*_: object) -> None:
    os.write(2, b"interrupted\n")
    os._exit(130)


# A program or a test that imports a runner keeps its own handler.
if re.search(r"(run_|dqn-)(maze|pendulum|gym|study)(\.py|\.exe)?$", sys.argv[0]):
    signal.signal(signal.SIGINT, _leave)
