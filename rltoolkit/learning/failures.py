"""The ways in which fitting or planning can fail for want of good data. A learner gathers more, and tries again."""

from rltoolkit.core.errors import DivergenceError, InputError


class TooFewTransitions(InputError):
    """There are not enough data for the fit."""


class Unstabilisable(InputError):
    """No feedback brings the model to rest."""


class UnsupportedController(InputError):
    """A log does not show enough for any controller to be trusted."""


RECOVERABLE = (TooFewTransitions, Unstabilisable, DivergenceError)


def cause(error: Exception) -> str:
    """The first sentence of an error's message, without its advice."""
    return str(error).partition(". ")[0].rstrip(".")
