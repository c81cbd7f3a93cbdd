"""The options that every run has, whatever its task and its learner."""

from dataclasses import dataclass

from agents.plumbing.fields import SWITCH, TEXT, Checked, Needs, number, one_of, setting, whole
from agents.settings import VARIANTS
from agents.tabular_settings import TABULAR_VARIANTS
from dqn_lab.tasks.task import SEED

PICTURE_FORMATS = ("png", "pdf", "svg")
PICTURES = Needs("--pictures", lambda run: run["pictures"])
AGENTS = VARIANTS | TABULAR_VARIANTS
EPISODES_TO_PLAY = Needs("--eval-episodes above 0", lambda run: run["eval_episodes"])
PLAYING = Needs(
    "scores that come from playing, and a maze's come from its model",
    lambda run: not (run.get("exact_scores") and run["eval_episodes"] and run["final_episodes"]),
)


@dataclass
class RunOptions(Checked):
    agent: str = setting(None, one_of(*AGENTS), "the learner")
    preset: str = setting(
        None, one_of("classic", "tuned", "none"), "a named set of settings; other flags override it"
    )
    driver: str = setting(
        None,
        one_of("fused", "python"),
        "one compiled loop, or a plain loop for a debugger (fused where possible)",
    )
    steps: int = setting(None, whole(1), "the budget, in environment steps")
    seed: int = setting(0, SEED, "the seed of all random numbers")
    init_from: str | None = setting(
        None, TEXT._replace(metavar="DIR"), "begin with the weights of the agent saved in DIR"
    )
    eval_every: int = setting(
        None,
        whole(0),
        "steps between greedy evaluations (0: the final one alone)",
        EPISODES_TO_PLAY,
    )
    eval_episodes: int = setting(
        None, whole(0, 100_000), "episodes in each evaluation (0: no evaluation)", PLAYING
    )
    final_episodes: int = setting(
        None, whole(0, 100_000), "episodes in the final evaluation, if it is to differ", PLAYING
    )
    stop_at: float | None = setting(
        None, number(), "end as soon as an evaluation reaches this return"
    )
    checkpoint_every: int | None = setting(
        None,
        whole(0),
        "steps between checkpoints (by default about 30 seconds; 0: none along the way)",
    )
    pictures: bool = setting(True, SWITCH, "draw the report and the GIFs")
    picture_format: str = setting("png", one_of(*PICTURE_FORMATS), "of the report", PICTURES)
    tensorboard: bool = setting(False, SWITCH, "write the curves and the graph for TensorBoard")


# These do not shape what is learned, so a resumed run may change them.
CHANGEABLE = {
    "steps", "episodes", "eval_every", "eval_episodes", "final_episodes", "stop_at",
    "checkpoint_every", "pictures", "picture_format", "tensorboard", "device",
}  # fmt: skip
