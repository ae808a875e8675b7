"""How well a learned simulator predicts steps that it was not fitted to, by cross-validation."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.learning import identifiability
from rltoolkit.learning.learned_simulator import LearnedSimulator
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.simulation.simulator import wrapped
from rltoolkit.simulation.transitions import Transitions, check_transitions

Fit: TypeAlias = Callable[[Transitions], LearnedSimulator]

# One step is an outlier if it makes this share of the squared error, among more steps than this.
_OUTLIER_SHARE = 0.3
_FEW_STEPS = 100
# An error below this share of the baseline's is too small for any step to have spoilt the fit.
_NEGLIGIBLE_ERROR = 0.01
# A model is worse than the baseline if its error is this many times as large, which allows for noise.
_CLEARLY_WORSE = 1.05
# Room for a number to three figures, or a heading.
_COLUMN_WIDTH = 10


@dataclass(frozen=True, eq=False)
class FitReport:
    """Root-mean-square errors on held-out data, (d,) each, beside those of guessing that nothing changes.

    The multi-step ones follow the logged actions for `horizon` steps. `predicted` is (n, d): the held-out
    prediction of each next state. `warnings` say what the data cannot identify.
    """

    names: Sequence[str]
    one_step: Floats
    one_step_baseline: Floats
    multi_step: Floats
    multi_step_baseline: Floats
    horizon: int
    folds: int
    by_episode: bool
    predicted: Floats
    warnings: tuple[str, ...]

    def rows(self) -> list[list[str]]:
        """A table of text, header first."""
        errors = np.column_stack([self.one_step, self.one_step_baseline, self.multi_step, self.multi_step_baseline])
        rows = [["state", "1 step", "no change", f"{self.horizon} steps", "no change"]]
        for name, numbers in zip(self.names, errors, strict=True):
            rows.append([name, *(f"{number:.3g}" for number in numbers)])
        return rows

    @property
    def title(self) -> str:
        held_out = "episodes" if self.by_episode else "stretches"
        return f"RMS error on held-out {held_out} ({self.folds} folds)"

    def __str__(self) -> str:
        return as_text(self.title, self.rows(), (), self.warnings)

    def _repr_html_(self) -> str:
        return as_html(self.title, self.rows(), (), self.warnings)


def as_html(title: str, rows: list[list[str]], remarks: Sequence[str], notes: Sequence[str]) -> str:
    """`as_text`, for a notebook."""
    header, *body = rows
    after = notebook.paragraphs(*remarks, *(f"Warning: {text}" for text in notes))
    return notebook.page(notebook.heading(title), notebook.table(header, body, len(body)), after)


def as_text(title: str, rows: list[list[str]], remarks: Sequence[str], notes: Sequence[str]) -> str:
    """A report, whose table has a header and then a row for each name."""
    width = max(_COLUMN_WIDTH, *(len(row[0]) for row in rows))
    table = [" ".join(cell.rjust(width) for cell in row) for row in rows]
    return "\n".join([title, *table, *remarks, *(f"Warning: {text}" for text in notes)])


def fit_report(
    transitions: Transitions, fit: Fit = LinearSimulator.fit, *, folds: int = 5, horizon: int = 10
) -> FitReport:
    """Cross-validate `fit`. Folds are whole episodes if there are enough of them, and else unbroken stretches."""
    data = check_transitions(transitions)
    folds = checks.whole("folds", folds, 2)
    fold_of, by_episode = _assign_folds(data.episodes, folds)
    # A stretch is a run of steps within one episode and one fold.
    stretch_of = np.cumsum(np.append(False, (np.diff(data.episodes) != 0) | (np.diff(fold_of) != 0)))
    horizon = min(checks.whole("horizon", horizon), int(np.bincount(stretch_of).max()))
    # The steps from which a rollout stays in its stretch.
    starts = np.flatnonzero(stretch_of[: len(data) - horizon + 1] == stretch_of[horizon - 1 :])

    predicted = np.empty_like(data.states)
    predicted_ends = np.empty_like(data.states[starts])
    for fold in np.unique(fold_of):
        held_out = fold_of == fold
        model = _fit_quietly(fit, data[~held_out], folds)
        if (model.dimension, model.delay) != (len(data.names), data.delay):
            raise InputError("This fit adds a state or a delay of its own. For rl.identify, see its model's report.")
        predicted[held_out] = _roll_out(model, data, np.flatnonzero(held_out), 1)
        predicted_ends[held_out[starts]] = _roll_out(model, data, starts[held_out[starts]], horizon)

    true_ends = data.next_states[starts + horizon - 1]
    errors = wrapped(predicted - data.next_states, data.angles)
    one_step_baseline = _root_mean_square(data.changes)
    multi_step = _root_mean_square(wrapped(predicted_ends - true_ends, data.angles))
    multi_step_baseline = _root_mean_square(wrapped(data.states[starts] - true_ends, data.angles))
    notes = identifiability.problems(data) + _outliers(errors, one_step_baseline, data.names)
    poor = [data.names[axis] for axis in np.flatnonzero(multi_step > _CLEARLY_WORSE * multi_step_baseline).tolist()]
    if poor:
        notes.append(f"Over {horizon} steps the model predicts {', '.join(poor)} worse than 'nothing changes'.")
    return FitReport(
        names=data.names,
        one_step=_root_mean_square(errors),
        one_step_baseline=one_step_baseline,
        multi_step=multi_step,
        multi_step_baseline=multi_step_baseline,
        horizon=horizon,
        folds=folds,
        by_episode=by_episode,
        predicted=predicted,
        warnings=tuple(notes),
    )


def _assign_folds(episodes: Ints, folds: int) -> tuple[Ints, bool]:
    """The fold of each step, and whether the folds are made of whole episodes."""
    steps = len(episodes)
    lengths = np.bincount(episodes)
    if len(lengths) >= folds and lengths.max() < steps / 2:
        return episodes % folds, True
    return np.arange(steps) * folds // steps, False


def _fit_quietly(fit: Fit, data: Transitions, folds: int) -> LearnedSimulator:
    """The report says once what every fold would warn of."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        try:
            return fit(data)
        except InputError as error:
            raise InputError(f"With one of {folds} folds held out: {error}") from None


def _roll_out(model: LearnedSimulator, data: Transitions, starts: Ints, steps: int) -> Floats:
    """Where the logged actions lead in the model, `steps` on from each of the rows `starts`."""
    states: Floats = data.states[starts]
    if not len(starts):
        return states
    for step in range(steps):
        states = model.predict(states, data.actions[starts + step])
    return states


def _root_mean_square(errors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.square(errors).mean(axis=0)))


def _outliers(errors: Floats, baseline: Floats, names: Sequence[str]) -> list[str]:
    """A note for each coordinate whose (n, d) `errors` are largely one step's."""
    if len(errors) <= _FEW_STEPS:
        return []
    squares = np.square(errors)
    dominated = squares.max(axis=0) > _OUTLIER_SHARE * squares.sum(axis=0)
    matters = _root_mean_square(errors) > _NEGLIGIBLE_ERROR * baseline
    return [
        f"Step {squares[:, axis].argmax()} alone makes much of the error in {names[axis]}. If it is a bad reading "
        "or a gap, it spoils the fit."
        for axis in np.flatnonzero(dominated & matters).tolist()
    ]
