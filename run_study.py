"""Reproduce a claim about these methods over many seeds, or compare settings of your own.

python run_study.py                          list the studies
python run_study.py max-bias
python run_study.py ablation --env CartPole-v1 --steps 20000
python run_study.py sweep --maze dyna --vary lr=0.001,0.01 --vary hidden=32/64,64
"""

import dqn_lab.cli.startup  # noqa: F401
from dqn_lab.cli.exits import one_line_errors
from dqn_lab.cli.study_command import make_parser, open_study
from dqn_lab.studies.catalogue import listing
from dqn_lab.studies.running import run_study


def main() -> None:
    with one_line_errors():
        flags = make_parser(__doc__).read()
        if flags:
            scheduler = flags.pop("scheduler", None)
            study, folder = open_study(flags)
            run_study(study, folder, scheduler)
        else:
            print(listing())


if __name__ == "__main__":
    main()
