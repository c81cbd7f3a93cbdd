"""A study's results.csv, summary.json and report.png, and its finding in the terminal."""

from collections import Counter

from dqn_lab.errors import RunFailed, printable, tell
from dqn_lab.lazy import plots
from dqn_lab.runs.folder import RunFolder
from dqn_lab.studies.journal import Journal
from dqn_lab.studies.panel import Panel
from dqn_lab.studies.results import FEWEST_SEEDS, Results
from dqn_lab.studies.study import Study

ENOUGH_SEEDS = 10  # with fewer, a bootstrap interval is much too narrow


def write_report(study: Study, journal: Journal, folder: RunFolder) -> None:
    """Raises `RunFailed` at the end, if any run has failed."""
    finished = {arm: journal.finished(arm) for arm in study.arms}
    results = Results(finished, len(study.seeds), study.plain_mean)
    failures = {arm: failed for arm in study.arms if (failed := journal.failed(arm))}
    runs, failed_runs = len(study.arms) * len(study.seeds), sum(map(len, failures.values()))

    study.tabulate(results)
    finding = study.conclude(results) if failed_runs < runs else ["No run has finished"]
    if len(study.seeds) < FEWEST_SEEDS and study.gives_verdicts and failed_runs < runs:
        finding[0] = f"Too few seeds for a finding: use --seeds {study.default_seeds}"
    finding += study.footnotes()
    average = "mean" if study.plain_mean else "interquartile mean"
    basis = f"{study.name}: {average} of {len(study.seeds):,} seeds, with its 95% interval"
    if len(study.seeds) < ENOUGH_SEEDS:
        basis += " (too few seeds to rely on)"
    if failures:
        basis += f"\n{failed_runs:,} of {runs:,} runs failed and are left out"

    folder.write_text("results.csv", results.table.to_csv(index=False, lineterminator="\n"))
    summary = {"study": study.name, "seeds": len(study.seeds), "runs": runs, "finding": finding}
    folder.write_json("summary.json", summary | {"failed_runs": failed_runs, "failed": failures})
    if study.flags.get("pictures", True) and failed_runs < runs:
        title = study.flags.get("title", "\n".join([finding[0], basis, *study.footnotes()]))
        figure, axes = plots.panels(printable(title), *study.layout)
        study.draw(results, [Panel(each, results) for each in axes])
        plots.save(figure, folder.report_path(study.flags.get("picture_format", "png")))

    print(basis, *finding, f"Study folder: {folder.path}", sep="\n")
    for arm, failed in failures.items():
        for cause, count in Counter(failed.values()).items():
            tell(f"{arm}: {count:,} of {len(study.seeds):,} runs failed: {cause}")
    if failures:
        raise RunFailed(f"{failed_runs:,} of {runs:,} runs failed; --resume tries them again")
