"""How well a learned simulator predicts steps that it was not fitted to."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.learning import identifiability
from rltoolkit.learning.learned_simulator import LearnedSimulator
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.simulation.simulator import wrapped
from rltoolkit.simulation.transitions import Transitions, check_transitions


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
        header = ["state", "1 step", "no change", f"{self.horizon} steps", "no change"]
        columns = self.one_step, self.one_step_baseline, self.multi_step, self.multi_step_baseline
        return [
            header,
            *([name, *(f"{column[axis]:.3g}" for column in columns)] for axis, name in enumerate(self.names)),
        ]

    @property
    def title(self) -> str:
        return f"RMS error on held-out {'episodes' if self.by_episode else 'stretches'} ({self.folds} folds)"

    def __str__(self) -> str:
        width = max(10, *map(len, self.names))
        table = (" ".join(cell.rjust(width) for cell in row) for row in self.rows())
        return "\n".join([self.title, *table, *(f"Warning: {text}" for text in self.warnings)])


def fit_report(
    transitions: Transitions,
    fit: Callable[[Transitions], LearnedSimulator] = LinearSimulator.fit,
    *,
    folds: int = 5,
    horizon: int = 10,
) -> FitReport:
    """Cross-validate `fit`. Folds are whole episodes if there are enough of them, and else unbroken stretches."""
    data, folds = check_transitions(transitions), checks.whole("folds", folds, 2)
    episodes = data.episodes
    by_episode = bool(episodes[-1] + 1 >= folds and np.bincount(episodes).max() < len(data) / 2)
    fold = episodes % folds if by_episode else np.arange(len(data)) * folds // len(data)
    stretches = episodes + (0 if by_episode else fold)
    horizon = min(checks.whole("horizon", horizon), int(np.bincount(stretches).max()))
    whole = np.flatnonzero(stretches[: len(data) - horizon + 1] == stretches[horizon - 1 :])
    predicted, far = np.empty_like(data.states), np.empty((len(whole), data.states.shape[1]))
    for number in np.unique(fold):
        model, held = _quietly(fit, data[fold != number], folds), fold[whole] == number
        predicted[fold == number] = _run(model, data, np.flatnonzero(fold == number), 1)
        far[held] = _run(model, data, whole[held], horizon)

    def error(guess: Floats, truth: Floats) -> Floats:
        return np.asarray(np.sqrt(np.square(wrapped(guess - truth, data.angles)).mean(axis=0)))

    after, later = data.next_states, data.next_states[whole + horizon - 1]
    errors = (error(predicted, after), error(data.states, after), error(far, later), error(data.states[whole], later))
    notes = identifiability.problems(data)
    squares = np.square(wrapped(predicted - after, data.angles))
    for axis in np.flatnonzero(
        (squares.max(axis=0) > 0.3 * squares.sum(axis=0)) & (errors[0] > 0.01 * errors[1]) & (len(data) > 100)
    ):
        notes.append(
            f"Step {squares[:, axis].argmax()} alone makes much of the error in {data.names[axis]}. If it is a "
            "bad reading or a gap, it spoils the fit."
        )
    if poor := [name for name, mine, idle in zip(data.names, errors[2], errors[3], strict=True) if mine > 1.05 * idle]:
        notes.append(f"Over {horizon} steps the model predicts {', '.join(poor)} worse than 'nothing changes'.")
    return FitReport(data.names, *errors, horizon, folds, by_episode, predicted, tuple(notes))


def _quietly(fit: Any, data: Transitions, folds: int) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        try:
            return fit(data)
        except InputError as error:
            raise InputError(f"With one of {folds} folds held out: {error}") from None


def _run(model: LearnedSimulator, data: Transitions, rows: Ints, steps: int) -> Floats:
    states = data.states[rows]
    for step in range(steps if len(rows) else 0):
        states = model.predict(states, data.actions[rows + step])
    return np.asarray(states)
