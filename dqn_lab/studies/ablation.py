"""What each part brings: added to DQN, taken from Rainbow, or taken from DQN itself."""

import re

from agents.settings import VARIANTS
from dqn_lab.studies.panel import Panel
from dqn_lab.studies.planned import (
    GYM_FLAGS,
    MAZE_FLAGS,
    NETWORK_FLAGS,
    RUN_FLAGS,
    SMALL_NETWORK,
    PlannedStudy,
)
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import Arm
from dqn_lab.tasks.task import Values

OFF: Values = {
    "double": False,
    "prioritized": False,
    "dueling": False,
    "noisy": False,
    "distributional": False,
    "n_step": 1,
}
ON = {part: VARIANTS["rainbow"][part] for part in OFF}
DQN, RAINBOW = {"agent": "dqn"} | OFF, {"agent": "rainbow"} | ON
COME_WITH_A_PART = {"epsilon", "epsilon_start", "alpha"}
NAMES = {part: part.replace("_", "-") for part in OFF}

# Each group's first arm is the one that its others are compared with.
GROUPS: dict[str, dict[str, Values]] = {
    "DQN with one part": {"dqn": DQN}
    | {f"dqn with {NAMES[part]}": DQN | {part: ON[part]} for part in ON},
    "Rainbow without one part": {"rainbow": RAINBOW}
    | {f"rainbow without {NAMES[part]}": RAINBOW | {part: OFF[part]} for part in OFF},
    "DQN without its own parts": {
        "dqn": DQN,
        "dqn without target net": DQN | {"target_every": 1},
        "dqn without replay": DQN | {"memory": 1, "batch_size": 1},
    },
}

OWN_MAZE = "dyna"
SET_UP = SMALL_NETWORK | {  # on the study's own maze; anything else has its usual defaults
    "steps": 8000,
    "lr": 0.003,
    "memory": 8000,
    "target_every": 50,
    "explore_share": 0.5,
}
EPSILONS = {"epsilon_start": 1.0, "epsilon": 0.1}  # unless weight noise explores


class Ablation(PlannedStudy):
    name = "ablation"
    shows = "each improvement alone, Rainbow without each, and DQN without target net or replay"
    own_flags = (RUN_FLAGS | MAZE_FLAGS | GYM_FLAGS | NETWORK_FLAGS) - {
        "agent",
        "risk",
        "quantile",
        *OFF,
    }
    default_seeds = 15
    layout = (2, 3)

    def make_arms(self) -> dict[str, Arm]:
        arms = {name: parts for group in GROUPS.values() for name, parts in group.items()}
        in_order = sorted(
            arms, key=lambda name: not arms[name]["distributional"]
        )  # slow ones first
        base = self.plan(self._flags(DQN)).config()
        return self.plan_arms({name: self._like(base, arms[name]) for name in in_order})

    def _flags(self, parts: Values) -> Values:
        return self._set_up(parts) | self.given | parts

    def _like(self, base: Values, parts: Values) -> Values:
        """An arm's flags. Where a task's defaults depend on the parts, all arms get DQN's."""
        config = self.plan(self._flags(parts)).config()
        others = config.keys() - parts.keys() - COME_WITH_A_PART
        return self._flags(parts) | {
            name: base[name] for name in others if config[name] != base[name]
        }

    def _set_up(self, parts: Values) -> Values:
        if "env_id" in self.given or self.given.get("maze", OWN_MAZE) != OWN_MAZE:
            return {}
        if "preset" in self.given:
            return {"maze": OWN_MAZE}
        return {"maze": OWN_MAZE} | SET_UP | ({} if parts["noisy"] else EPSILONS)

    def tabulate(self, results: Results) -> None:
        self.tabulate_returns(results)

    def conclude(self, results: Results) -> list[str]:
        lines = [f"  {'greedy return':<34}{'mean over training':<28}at the end"]
        for title, group in GROUPS.items():
            lines.append(f"  {title}")
            for arm, verdict in verdicts(results, group).items():
                mean = format(results.at("mean_return", arm), ".3g")
                final = results.at("greedy_return", arm).value
                line = f"    {arm:<32}{mean:<28}{final:<8.3g}{verdict:<14}"
                lines.append((line + self.solved_in_words(results, arm)).rstrip())

        def parts(group: dict[str, Values], verdict: str) -> str:
            arms = [arm for arm, found in verdicts(results, group).items() if found == verdict]
            return ", ".join(arm.split()[-1] for arm in arms) or "no single part"

        added, removed, _ = GROUPS.values()
        rainbow = results.at("mean_return", "rainbow").against(results.at("mean_return", "dqn"))
        headline = (
            f"On {self.task_title}, DQN gains from {parts(added, 'better')} and loses by "
            f"{parts(added, 'worse')}; Rainbow depends on {parts(removed, 'worse')}. "
            f"Rainbow against DQN: {rainbow}"
        )
        return [headline, *lines]

    def draw(self, results: Results, panels: list[Panel]) -> None:
        for column in (1, 2):
            panels[column].axes.sharey(panels[0].axes)
            panels[3 + column].axes.sharex(panels[3].axes)
        for (title, group), curves, scores in zip(
            GROUPS.items(), panels[:3], panels[3:], strict=True
        ):
            curves.lines("greedy_return", {arm: short_name(arm) for arm in group})
            curves.label(title, "step", "greedy return")
            found = verdicts(results, group).items()
            scores.dots(
                "mean_return",
                {arm: f"{short_name(arm)}\n{verdict}".strip() for arm, verdict in found},
            )
            scores.label("", "mean greedy return over training")


def verdicts(results: Results, group: dict[str, Values]) -> dict[str, str]:
    """Each arm against the group's first."""
    first, *others = group
    base = results.at("mean_return", first)
    return {first: ""} | {arm: results.at("mean_return", arm).against(base) for arm in others}


def short_name(arm: str) -> str:
    return re.sub(r"\w+ without ", "− ", arm).replace("dqn with ", "+ ")
