"""The user's own comparison: every combination of the values that `--vary` lists."""

import math
import textwrap
from itertools import product
from typing import Any

from agents.plumbing.fields import ARGUMENTS, SWITCH
from dqn_lab.errors import UsageError, flag, printable
from dqn_lab.runs.plan import no_effect
from dqn_lab.studies.panel import Panel
from dqn_lab.studies.planned import KINDS, PlannedStudy
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import Arm

TRUTH = SWITCH._replace(convert=lambda text: {"true": True, "false": False}.get(text.lower()))
MOST_CURVES, MOST_ROWS = 7, 10  # in the figure, the best first


def read_values(text: str) -> tuple[str, dict[str, Any]]:
    """`lr=0.001,0.01` → the setting's name, and its values by the text that they were typed as."""
    typed_name, _, listed = text.partition("=")
    name = typed_name.replace("-", "_")
    group, _, key = typed_name.partition(".")
    if key and KINDS.get(group.replace("-", "_")) is ARGUMENTS:  # as in part-arg.alpha=0.5,0.9
        pairs = ",".join(f"{key}={value.strip()}" for value in listed.split(","))
        name, by_pair = read_values(f"{group}={pairs}")
        return f"{name}.{key}", {text.partition("=")[2]: value for text, value in by_pair.items()}
    if name not in KINDS or name == "env_id":
        raise UsageError(f"--vary {text}: {typed_name!r} is no setting that can vary")
    kind = TRUTH if KINDS[name] is SWITCH else KINDS[name]
    separator = "/" if "," in kind.metavar else ","
    texts = [part.strip() for part in listed.split(separator)]
    if len(texts) < 2:
        raise UsageError(
            f"--vary {text}: list two or more values, as in {typed_name}=A{separator}B"
        )
    try:
        values = [kind.read(part) for part in texts]
    except ValueError as error:
        raise UsageError(f"--vary {typed_name}: {error}") from None
    if len(set(map(repr, values))) < len(values):
        raise UsageError(f"--vary {text}: a value is listed twice")
    return name, dict(zip(texts, values, strict=True))


class Sweep(PlannedStudy):
    name = "sweep"
    shows = "your own comparison: --vary NAME=A,B for any settings, on a maze or an environment"
    own_flags = frozenset({"vary", "label", *KINDS})
    layout = (1, 3)

    def make_arms(self) -> dict[str, Arm]:
        varied: dict[str, dict[str, Any]] = {}
        for name, values in map(read_values, self.flags.get("vary", [])):
            if name in varied or name in self.given:
                raise UsageError(f"{flag(name)} is given twice: put all its values in one --vary")
            varied[name] = values
        if not varied:
            raise UsageError("sweep needs something to vary, such as --vary lr=0.001,0.01")
        self.check_size(math.prod(map(len, varied.values())))

        arms = {}
        for texts in product(*varied.values()):
            chosen = dict(zip(varied, texts, strict=True))
            label = printable(" ".join(f"{name}={text}" for name, text in chosen.items()))
            arms[label] = given = dict(self.given)
            for name, text in chosen.items():
                group, is_key, _ = name.partition(".")
                value = varied[name][text]
                given[group] = given.get(group, {}) | value if is_key else value
        labels = list(map(printable, self.flags.get("label", arms)))
        if len(labels) != len(arms):
            raise UsageError(
                f"give one --label for each of these, in this order: {', '.join(arms)}"
            )
        self.labels = dict(zip(arms, labels, strict=True))
        self.varied = {name.partition(".")[0] for name in varied}
        planned = self.plan_arms(arms)
        if not self.saved_arms:
            self._refuse_idle()
        return planned

    def _refuse_idle(self) -> None:
        for name, needs in self.idle_in_every_arm().items():
            if name in self.varied:
                raise UsageError(f"--vary: {no_effect(name, needs)}")
        if not self._differing():
            raise UsageError("--vary has no effect: the other flags make all its runs the same")

    def _differing(self) -> set[str]:
        """The settings that have an effect, and are not the same in all arms."""
        first, *others = (plan.config() for plan in self.plans.values())
        names = first.keys() - self.idle_in_every_arm().keys() - {"agent", "preset"}
        return {name for name in names if any(first[name] != c.get(name) for c in others)}

    def footnotes(self) -> list[str]:
        following = sorted(self._differing() - self.varied)
        if not following or self.varied & {"agent", "preset", "maze"}:
            return super().footnotes()
        return [
            *super().footnotes(),
            f"Defaults that follow what is varied: {', '.join(following)}",
        ]

    def tabulate(self, results: Results) -> None:
        self.tabulate_returns(results)
        first, *others = self.arms
        scores = {
            arm: results.samples(arm, "greedy_return", len(self.measured_at(arm))).mean(axis=1)
            for arm in self.arms
        }
        for arm in others:
            results.add_chance(
                "beats_first", arm, self.measured_at(arm)[-1], scores[arm], scores[first]
            )

    def conclude(self, results: Results) -> list[str]:
        ranked, width = self._ranked(results), max(map(len, self.arms)) + 2
        best = results.at("mean_return", ranked[0])
        beaten = sum(best.is_above(results.at("mean_return", arm)) for arm in ranked[1:])
        headline = f"{ranked[0]} leads, clearly ahead of {beaten} of the other {len(ranked) - 1}"
        if all(results.are_equal(arm, ranked[0]) for arm in ranked[1:]):
            headline = "all settings gave the same returns in every run"
        elif not beaten:
            headline = f"{ranked[0]} has the highest mean, but is clearly ahead of no other"
        elif tied := [arm for arm in ranked[1:] if results.are_equal(arm, ranked[0])]:
            headline += f", and equal to {', '.join(tied)}"
        lines = [
            f"On {self.task_title}, {headline}",
            "  greedy return, averaged over training, and at the end",
        ]
        for arm in ranked:
            mean, final = results.at("mean_return", arm), results.at("greedy_return", arm)
            line = f"  {arm:<{width}}{format(mean, '.3g'):<28}{format(final, '.3g'):<28}"
            lines.append((line + self.solved_in_words(results, arm)).rstrip())
        first, *others = self.arms
        lines.append(f"  the chance that a run beats one of {first}, averaged over training")
        return lines + [f"  {arm:<{width}}{results.at('beats_first', arm):.2f}" for arm in others]

    def draw(self, results: Results, panels: list[Panel]) -> None:
        (curves, scores, chances), ranked = panels, self._ranked(results)
        first, *_ = self.arms

        def title(most: int) -> str:
            return f"The best {most} of {len(ranked):,}" if len(ranked) > most else ""

        shown = {arm: self.labels[arm] for arm in ranked[:MOST_CURVES]}
        curves.lines("greedy_return", shown, shade=0.2 if len(shown) <= 4 else 0.1)
        if max(map(len, shown.values())) > 20 or len(shown) > 4:
            curves.move_legend_below()
        curves.label(title(MOST_CURVES), "environment steps", "greedy return")
        rows = {arm: textwrap.fill(self.labels[arm], 24) for arm in ranked[:MOST_ROWS]}
        scores.dots("mean_return", rows)
        scores.label(title(MOST_ROWS), "mean greedy return over training")
        chances.dots("beats_first", {arm: rows[arm] for arm in rows if arm != first}, ranked)
        chances.axes.axvline(0.5, color="0.25", linestyle=":")
        chances.axes.set_xlim(-0.03, 1.03)
        chances.label("", textwrap.fill(f"probability of beating {self.labels[first]}", 40))

    def _ranked(self, results: Results) -> list[str]:
        """The best first, and those without a finished run last."""
        scores = {arm: results.at("mean_return", arm).value for arm in self.arms}
        return sorted(scores, key=lambda arm: math.inf if math.isnan(scores[arm]) else -scores[arm])
