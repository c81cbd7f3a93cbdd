"""best/: the agent as it was at its best evaluation."""

from pathlib import Path

from agents import checkpoint
from agents.interfaces import Agent
from agents.plumbing import transfer
from dqn_lab.errors import reading, writing
from dqn_lab.runs.folder import full_config
from dqn_lab.runs.plan import Plan
from dqn_lab.tasks.task import Values


class Best:
    """It is held in memory, and written whenever the run's checkpoint is."""

    def __init__(self, plan: Plan, agent: Agent, folder: Path) -> None:
        self.plan, self.task, self.agent, self.path = plan, plan.task, agent, folder / "best"
        self.state: Values = {}
        self.score, self._is_saved = float("-inf"), True
        if (self.path / checkpoint.NAME).exists():
            self.state = checkpoint.read(self.path)
            with reading(self.path / checkpoint.NAME):
                self.score = float(self.state["origin"]["greedy_return"])

    def offer(self, score: float) -> None:
        """Of two that score the same, the later one is kept."""
        if score >= self.score:
            origin: Values = {"config": full_config(self.plan), "files": self.task.files}
            origin |= {"task": self.task.state_for_scoring(), "step": self.agent.steps}
            agent = transfer.without_memory(self.agent)
            self.state = {"agent": agent, "origin": origin | {"greedy_return": float(score)}}
            self.score, self._is_saved = score, False

    def save(self) -> None:
        if not self._is_saved:
            with writing(self.path / checkpoint.NAME):
                checkpoint.write(self.path, self.state)
            self._is_saved = True

    def summary(self, last_score: float | None) -> Values:
        """It is scored anew, since the evaluation that picked it was partly luck."""
        if not self.state or last_score is None:
            return {}
        origin, score = self.state["origin"], last_score
        if origin["step"] != self.agent.steps:
            with transfer.weights_of(self.state["agent"], self.agent):
                score = self.task.score(self.agent, self.plan.run.final_episodes, origin["task"])
        return {"best_step": origin["step"], "best_greedy_return": score}
