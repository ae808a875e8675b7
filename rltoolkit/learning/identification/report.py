"""How well an identified model forecasts rows that it was not fitted to, and what its errors still hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.learning.identification.rivals import refits
from rltoolkit.learning.identification.rows import Rows, Units
from rltoolkit.learning.identification.scope import Scope
from rltoolkit.learning.identification.trials import (
    FOLDS,
    FREE_RUN,
    MANY_STEPS,
    ONE_STEP,
    Trial,
    fold_edges,
    judged,
    root_mean_square,
)
from rltoolkit.learning.report import as_html, as_text

# A free run that fits this many percent is good, and that many fair.
_GOOD = 80
_FAIR = 50
# A model that drifts is judged on many steps, by the share that it leaves of the error of guessing no change.
_GOOD_SHARE = 0.3
_FAIR_SHARE = 0.7
# Residuals are compared with the past at so many lags. A correlation counts if it is this large, and is this many
# standard errors from 0.
_LAGS = 20
_LEAST_CORRELATION = 0.1
_STANDARD_ERRORS = 3.6
# Residuals below this many deviations of their reading are only rounding.
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class ModelReport:
    """Errors are root-mean-square and held out, (p,) each. A baseline is that of guessing that nothing changes.

    No one error counts for more than ten times the spread. The residuals are those of the fit to all the rows.

    Attributes:
        spread: The standard deviation of each reading.
        readings, forecast, actions: (n, p), (n, p) and (n, k): the rows that were searched on, and their held-out
            free run. That begins anew in the rows `starts`, from the readings before them.
        correlations: (p, 1 + k, lags) of each reading's residuals with their own past, and with each action's.
        structure: What those show, in words. Nothing, if the residuals are noise.
        drifts: The model has a mode that outlasts a free run, as an integrator does, so that says little.
        is_step_test: Some action changes in only one fold.
        constant, unproven: The actions that never change, and all that show no effect of their own.
        warnings: What the data cannot identify.
    """

    names: Sequence[str]
    action_names: Sequence[str]
    horizon: int
    spread: Floats
    free_run: Floats
    multi_step: Floats
    multi_step_baseline: Floats
    one_step: Floats
    one_step_baseline: Floats
    readings: Floats
    forecast: Floats
    actions: Floats
    starts: Ints
    correlations: Floats
    correlation_limit: float
    structure: tuple[str, ...]
    drifts: bool
    is_step_test: bool
    constant: tuple[str, ...]
    unproven: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def free_run_fit(self) -> Floats:
        """(p,) 100 (1 - error / spread): 100 is perfect, and 0 is no better than the mean."""
        return 100 * (1 - self.free_run / self.spread)

    @property
    def multi_step_fit(self) -> Floats:
        return 100 * (1 - self.multi_step / self.spread)

    @property
    def title(self) -> str:
        return f"Forecasts of held-out rows ({FOLDS} folds): fit, where 100% is perfect, and RMS error"

    def rows(self) -> list[list[str]]:
        """A table of text, header first."""
        many = f"{self.horizon} steps"
        rows = [["reading", "free run", many, "free run", many, "no change", "1 step", "no change"]]
        fits = np.column_stack([self.free_run_fit, self.multi_step_fit])
        errors = (self.free_run, self.multi_step, self.multi_step_baseline, self.one_step, self.one_step_baseline)
        for name, its_fits, its_errors in zip(self.names, fits, np.column_stack(errors), strict=True):
            rows.append([name, *(f"{fit:.1f}%" for fit in its_fits), *(f"{error:.3g}" for error in its_errors)])
        return rows

    @property
    def residuals(self) -> str:
        """Whether they still hold structure, in a sentence."""
        if not self.structure:
            return "The residuals hold no structure: they are unrelated to their own past and to the actions."
        return f"The residuals still hold structure: {'; '.join(self.structure)}."

    @property
    def verdict(self) -> str:
        """How far to trust the model, in a sentence. It goes by the reading that is forecast worst."""
        if self.constant:
            return f"Poor: {listed(self.constant)} never changed, so the log cannot show what it does."
        if len(self.unproven) == len(self.action_names):
            return (
                f"Poor: the log shows no effect of {listed(self.unproven)} of its own, apart from feedback and noise."
            )
        worst = int(self.free_run_fit.argmin())
        fit = self.free_run_fit[worst]
        running_free = f"running free on held-out rows, it fits {fit:.0f}% of {self.names[worst]}"
        if len(self.names) > 1:
            running_free += ", its worst reading"
        if fit >= _GOOD:
            return f"Good: {running_free}."
        if self.is_step_test:
            return "Unproven: an action changes in only one third of the log, so the rest cannot check its effect."
        if self.drifts:
            return self._verdict_on_many_steps()
        if fit >= _FAIR:
            return f"Fair: {running_free}, so trust it over short spans and with feedback."
        return (
            f"Poor: {running_free}; look for a faulty sensor, an input that was not logged or a change in the device, "
            "or move the actions further."
        )

    def _verdict_on_many_steps(self) -> str:
        shares = self.multi_step / np.maximum(self.multi_step_baseline, _ROUNDING * self.spread)
        worst = int(shares.argmax())
        grade = "Good" if shares[worst] <= _GOOD_SHARE else "Fair" if shares[worst] <= _FAIR_SHARE else "Poor"
        return (
            f"{grade}: this system does not settle by itself, so a free run drifts away, and {self.horizon} steps "
            f"ahead the error in {self.names[worst]} is {shares[worst]:.0%} of that of guessing no change."
        )

    def __str__(self) -> str:
        return as_text(self.title, self.rows(), (self.residuals, self.verdict), self.warnings)

    def _repr_html_(self) -> str:
        return as_html(self.title, self.rows(), (self.residuals, self.verdict), self.warnings)


def listed(names: Sequence[str]) -> str:
    *others, last = map(repr, names)
    return f"{', '.join(others)} and {last}" if others else last


def report_on(
    trial: Trial,
    rows: Rows,
    scope: Scope,
    units: Units,
    names: Sequence[str],
    action_names: Sequence[str],
    *,
    constant: Sequence[str],
    unproven: Sequence[str],
    warnings: Sequence[str],
) -> ModelReport:
    size = len(names)
    spread = rows.spread * units.scale[:size]
    errors = root_mean_square(trial.errors) * spread
    readings = rows.readings * units.scale[:size] + units.mean[:size]
    innovations = trial.predictor.estimate(rows, rows.runs).innovations
    innovations[rows.ages < scope.warm_up] = np.nan
    correlations = _correlations(innovations, rows)
    limit = max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(np.isfinite(innovations).sum(axis=0).min() + 1))
    matters = errors[ONE_STEP] > _ROUNDING * spread
    return ModelReport(
        names=tuple(names),
        action_names=tuple(action_names),
        horizon=scope.horizon,
        spread=spread,
        free_run=errors[FREE_RUN],
        multi_step=errors[MANY_STEPS],
        multi_step_baseline=_change(rows, scope.horizon) * units.scale[:size],
        one_step=errors[ONE_STEP],
        one_step_baseline=_change(rows, 1) * units.scale[:size],
        readings=readings,
        forecast=readings + trial.errors[FREE_RUN] * spread,
        actions=rows.actions * units.scale[size:] + units.mean[size:],
        starts=np.concatenate([judged(rows, scope, *edges)[:, 0] for edges in fold_edges(rows)]),
        correlations=correlations,
        correlation_limit=float(limit),
        structure=_structure(correlations * matters[:, None, None], limit, names, action_names),
        drifts=bool(trial.predictor.equation.time_constants.max() > min(scope.run_length, len(rows) / FOLDS)),
        is_step_test=len(refits(trial, rows)) < FOLDS,
        constant=tuple(constant),
        unproven=tuple(unproven),
        warnings=tuple(warnings),
    )


def _change(rows: Rows, steps: int) -> Floats:
    ends = np.flatnonzero(rows.ages >= steps)
    changes = rows.readings[ends] - rows.readings[ends - steps]
    return np.where(np.isnan(changes).all(axis=0), np.nan, root_mean_square(changes))


def _correlations(residuals: Floats, rows: Rows) -> Floats:
    """(p, 1 + k, lags) with the past of the same residuals and of each action, within runs."""
    residuals = _scores(residuals)
    actions = _scores(rows.actions)
    correlations = np.zeros((residuals.shape[1], 1 + actions.shape[1], _LAGS))
    for lag in range(1, min(_LAGS + 1, len(rows))):
        later = residuals[lag:] * (rows.ages[lag:, None] >= lag)
        correlations[:, 0, lag - 1] = np.einsum("tp,tp->p", later, residuals[:-lag])
        correlations[:, 1:, lag - 1] = later.T @ actions[:-lag]
    return correlations


def _scores(columns: Floats) -> Floats:
    """Each with mean 0 and length 1, and with 0 for NaN."""
    known = np.isfinite(columns)
    centred = np.where(known, columns - np.nansum(columns, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    return np.asarray(centred / (np.linalg.norm(centred, axis=0) + np.finfo(float).tiny))


def _structure(correlations: Floats, limit: float, names: Sequence[str], actions: Sequence[str]) -> tuple[str, ...]:
    """The strongest correlation of each reading's residuals, if it passes the limit."""
    found = []
    for name, its_own in zip(names, correlations, strict=True):
        source, lag = np.unravel_index(np.abs(its_own).argmax(), its_own.shape)
        if abs(its_own[source, lag]) > limit:
            what = actions[source - 1] if source else "their own past"
            found.append(f"those of {name} follow {what} (correlation {its_own[source, lag]:.2f} at lag {lag + 1})")
    return tuple(found)
