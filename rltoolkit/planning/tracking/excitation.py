"""Whether a log's actions moved enough to design a controller from, and what to run if they did not."""

from rltoolkit.learning.failures import UnsupportedController
from rltoolkit.learning.identification.model import IdentifiedSimulator
from rltoolkit.learning.identification.report import listed

# An experiment holds each level for these multiples of the slowest time constant, and lasts that many.
_HOLD = (0.5, 2)
_EXPERIMENT_LENGTH = 30
_LEAST_TIME_CONSTANT = 4


def check_excitation(model: IdentifiedSimulator) -> None:
    report = model.report
    if report.constant:
        cause = f"{listed(report.constant)} never changed, so the log cannot show what it does"
    elif report.unproven:
        cause = (
            f"the log shows no effect of {listed(report.unproven)}, which may have moved too little, or only in answer "
            "to the readings, or the device may have changed part way"
        )
        if len(report.unproven) < len(report.action_names):
            cause += ". If it does nothing, leave it out of the actions"
    elif not model.rivals:
        cause = "the actions changed too seldom for a model to be checked on other parts of the log"
    else:
        return
    raise UnsupportedController(f"The log cannot support a controller: {cause}. {experiment(model)}")


def experiment(model: IdentifiedSimulator) -> str:
    """What to run instead, on the time scale that the model does show."""
    time_constants = model.predictor.equation.time_constants
    # A mode that outlasts the log is an integrator, for which there is no need to wait.
    slowest = time_constants[time_constants < len(model.report.readings)].max(initial=_LEAST_TIME_CONSTANT)
    time_constant = slowest + max(model.delays)
    shortest_hold, longest_hold, length = (_roughly(factor * time_constant) for factor in (*_HOLD, _EXPERIMENT_LENGTH))
    return (
        f"Run this experiment, and fit its log: switch {listed(model.input_names)} at random between a low and a high "
        f"level, as far apart as is safe, holding each for {shortest_hold} to {longest_hold} rows, for {length} rows "
        "or more. If feedback must stay on, add those switches to its output."
    )


def _roughly(rows: float) -> str:
    """To two figures."""
    rounded = float(f"{rows:.2g}")
    return f"{rounded:,.0f}"
