"""Running what a study still lacks, in jobs of one arm and one or more seeds."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dqn_lab.errors import RunFailed, advice_to_resume, describe, tell
from dqn_lab.runs.folder import RunFolder
from dqn_lab.runs.workers import run_jobs
from dqn_lab.studies.journal import Journal, Outcomes
from dqn_lab.studies.planned import code_to_name
from dqn_lab.studies.report import write_report
from dqn_lab.studies.study import Measures, Study


def run_study(study: Study, folder: RunFolder, scheduler: str | None = None) -> None:
    with folder.locked(), advice_to_resume(code_to_name(study.flags), folder.path):
        journal = Journal(folder.path)
        if folder.resumed:
            finished = sum(len(journal.finished(arm)) for arm in study.arms)
            tell(f"resuming: {finished:,} of {len(study.arms) * len(study.seeds):,} runs done")
        _run_missing(study, journal, scheduler)
    write_report(study, journal, folder)


def _run_missing(study: Study, journal: Journal, scheduler: str | None) -> None:
    blocks, size = [], study.seeds_in_a_job
    for arm in study.arms:
        missing = sorted(set(study.seeds) - journal.finished(arm).keys())
        blocks += [(arm, missing[first : first + size]) for first in range(0, len(missing), size)]

    jobs = [partial(run_seeds, study.arms[arm].run, seeds) for arm, seeds in blocks]
    kinds = [arm for arm, _ in blocks]
    for index, result in run_jobs(jobs, study.name, scheduler, kinds, study.has_one_simulator()):
        arm, seeds = blocks[index]
        was_lost = isinstance(result, RunFailed)
        journal.add(arm, dict.fromkeys(seeds, str(result)) if was_lost else result)


def run_seeds(run: Callable[[int], Measures], seeds: list[int]) -> Outcomes:
    """One job. A run that fails does not take the others with it."""
    outcomes: Outcomes = {}
    for seed in seeds:
        try:
            outcomes[seed] = {name: _checked(name, value) for name, value in run(seed).items()}
        except Exception as error:
            outcomes[seed] = describe(error)
    return outcomes


def _checked(name: str, value: object) -> np.ndarray:
    numbers = np.asarray(value)
    if not np.isfinite(numbers).all():
        raise RunFailed(f"its {name} is not finite")
    return numbers
