"""`identify`: from a log to the model that forecasts it best."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.compiled import one_blas_thread
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.learning import identifiability
from rltoolkit.learning.failures import TooFewTransitions
from rltoolkit.learning.identification import rivals, selection
from rltoolkit.learning.identification.assembly import Findings, assemble
from rltoolkit.learning.identification.kalman import Predictor
from rltoolkit.learning.identification.model import IdentifiedSimulator
from rltoolkit.learning.identification.report import report_on
from rltoolkit.learning.identification.rows import Rows, Units, without_gaps
from rltoolkit.learning.identification.scope import sample, scope_of
from rltoolkit.learning.identification.shortlist import Shortlist
from rltoolkit.learning.identification.trials import Trial, try_out, with_noise
from rltoolkit.simulation.transitions import Transitions, check_transitions

# Beyond these, the state grows too large to filter or control in reasonable time.
_LARGEST_ORDER = 30
_LARGEST_DELAY = 300
_MOST_COLUMNS = 200
# A run goes on through this many rows with no reading. An angle may turn unseen in more than a few.
_LONGEST_GAP = 50
_LONGEST_ANGLE_GAP = 2
# The last refinement, on a log longer than was searched, may cost this much a pass: readings * parameters^2.
_FINAL_WORK = 3e8


def identify(
    data: Transitions, *, order: int | None = None, delay: int | Sequence[int] | None = None, nonlinear: bool = True
) -> IdentifiedSimulator:
    """A model of a log whose readings need not be the whole state. Its `method` says what was chosen.

    Args:
        order: How many past steps the model draws on. By default, as many as forecast held-out rows best.
        delay: How many rows an action takes to arrive: one number, or one for each action. By default it is found,
            unless the data were read with one.
        nonlinear: Whether nonlinear terms may be used, where they forecast clearly better.
    """
    data = check_transitions(data)
    action_names = identifiability.input_names(data)
    _check(data, action_names, order, nonlinear)
    series = without_gaps(data.as_series(), _LONGEST_ANGLE_GAP if data.angles else _LONGEST_GAP, data.delay)
    units = Units.of(series, data.angles)
    every_row = Rows.of(series, units, data.angles)
    rows = sample(every_row)
    scope = scope_of(rows, order, _given_delays(data, delay, len(action_names)), tuple(data.angles))

    # A candidate may well overflow. It then loses its trial.
    with one_blas_thread(), np.errstate(all="ignore"):
        shortlist = Shortlist(rows, scope)
        linear = list(shortlist.linear())
        scope = replace(scope, longest_delay=max(max(candidate.delays) for candidate in linear))
        trials = try_out(linear, rows, scope)
        if not trials:
            raise TooFewTransitions("All the unbroken rows of the log are in one third of it, so none can be held out.")
        winner = selection.choose(trials)
        if selection.leaves_room(winner):
            if winner.candidate.anchor is None:
                trials += try_out(shortlist.high_order(), rows, scope)
            if nonlinear:
                trials += try_out(shortlist.nonlinear(), rows, scope)
            winner = selection.choose(trials)
        predictor = winner.predictor if rows is every_row else _refitted(winner, every_row)
        spans = np.ptp(series.actions, axis=0)
        report = report_on(
            winner,
            rows,
            scope,
            units,
            data.names,
            action_names,
            constant=[name for action, name in enumerate(action_names) if not spans[action]],
            unproven=[name for action, name in enumerate(action_names) if not shortlist.shows_effect(action)],
            warnings=identifiability.problems(data) + identifiability.unnamed_angles(data),
        )
        findings = Findings(
            predictor,
            report,
            _method(winner, action_names),
            rivals.refits(winner, rows),
            rivals.gains(winner, rows, scope),
        )
        model = assemble(data, rows, units, findings)
    for words in report.warnings:
        warnings.warn(words, DataWarning, stacklevel=2)
    return model


def _check(data: Transitions, action_names: Sequence[str], order: int | None, nonlinear: bool) -> None:
    columns = len(data.names) + len(action_names)
    if not action_names:
        raise InputError("The log has only one action, so it cannot show what acting does.")
    if columns > _MOST_COLUMNS:
        raise InputError(f"identify takes at most {_MOST_COLUMNS} readings and actions together, not {columns}.")
    if order is not None and checks.whole("order", order) > min(_LARGEST_ORDER, max(_MOST_COLUMNS // columns, 1)):
        raise InputError(
            f"With {columns} columns, order can be at most {min(_LARGEST_ORDER, _MOST_COLUMNS // columns)}."
        )
    if not isinstance(nonlinear, bool):
        raise InputError(f"nonlinear must be True or False, not {nonlinear!r}.")


def _given_delays(data: Transitions, delay: int | Sequence[int] | None, actions: int) -> tuple[int, ...] | None:
    if delay is None:
        return (data.delay,) * actions if data.delay else None
    delays = [checks.whole("delay", each, 0) for each in np.atleast_1d(np.array(delay, object))]
    if len(delays) not in (1, actions) or max(delays) > _LARGEST_DELAY:
        raise InputError(f"delay must be one number, or one for each of {actions} actions, up to {_LARGEST_DELAY}.")
    if min(delays) < data.delay:
        raise InputError(f"These data were read with a delay of {data.delay}. For less, read them with delay=0.")
    return tuple(delays * (actions // len(delays)))


def _refitted(winner: Trial, rows: Rows) -> Predictor:
    """On the whole of a log of which the search saw only a part."""
    return with_noise(winner.candidate.fit(rows, rows.runs, _FINAL_WORK), rows, winner.noise_kind)


def _method(winner: Trial, action_names: Sequence[str]) -> str:
    candidate = winner.candidate
    choices = [f"order {candidate.order}"]
    if len(set(candidate.delays)) > 1:
        choices += [f"delay {delay} for {name}" for name, delay in zip(action_names, candidate.delays, strict=True)]
    else:
        choices.append(f"delay {candidate.delays[0]}" if candidate.delays[0] else "no delay")
    count = len(candidate.terms.products)
    choices.append(f"{count} nonlinear term{'s' * (count > 1)}" if count else "linear")
    choices.append("least squares" if candidate.anchor is None else "refined on its free run")
    return ", ".join(choices)
