"""What the agents raise. Commands print these as one line, so this file imports nothing."""


class Refusal(ValueError):
    """The input cannot be used, and nothing has been done."""


class Failure(Exception):
    """Training could not go on."""


class SettingError(Refusal):
    """A setting has a value that cannot be used."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, problem)
        self.name, self.problem = name, problem

    def __str__(self) -> str:
        return f"{self.name} {self.problem}"


class BadSpace(Refusal):
    """An observation or action space that the agent cannot work on."""


class BadPart(Refusal):
    """A user's network, target, loss, exploration rule or head cannot be used."""


class PartFailed(Failure, ArithmeticError):
    """A user's part gave numbers that cannot be used."""


class BadSimulator(Refusal):
    """A simulator does not do what its environment does."""

    def __str__(self) -> str:
        return f"the simulator does not match its environment: {self.args[0]}"


class BadStep(Failure, ValueError):
    """An observation, action, reward or mask that the agent cannot use."""


class CheckpointError(Refusal):
    """A checkpoint is missing, damaged or not usable here."""


class GraphFailed(Failure, RuntimeError):
    """TensorFlow could not run the agent's graph."""


class NoCompiler(RuntimeError):
    """XLA cannot compile anything on this machine."""


class Diverged(Failure, ArithmeticError):
    """The loss is no longer a number."""

    def __str__(self) -> str:
        """Its argument names the user's parts, if there are any."""
        suspects = f"look for a NaN in {self.args[0]}, or " if any(self.args) else ""
        return (
            f"training diverged, so the loss is no longer finite: {suspects}lower the learning rate"
        )
