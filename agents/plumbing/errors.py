"""What the agents raise. Commands print these as one line, so this file imports nothing."""


class SettingError(ValueError):
    """A setting has a value that cannot be used."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, problem)
        self.name, self.problem = name, problem

    def __str__(self) -> str:
        return f"{self.name} {self.problem}"


class BadSpace(ValueError):
    """An observation or action space that the agent cannot work on."""


class BadStep(ValueError):
    """An observation, action, reward or mask that the agent cannot use."""


class CheckpointError(ValueError):
    """A checkpoint is missing, damaged or not usable here."""


class GraphFailed(RuntimeError):
    """TensorFlow could not run the agent's graph."""


class NoCompiler(RuntimeError):
    """XLA cannot compile anything on this machine."""


class Diverged(ArithmeticError):
    """The loss is no longer a number."""

    def __str__(self) -> str:
        return "training diverged, so the loss is no longer finite: lower the learning rate"
