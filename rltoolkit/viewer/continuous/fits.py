"""One regression of a fitted iteration, as charts: targets on the surface, residuals, and targets against the fit."""

import math
from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.drawing import lettering
from rltoolkit.drawing.diagrams.field import Chart, Field, Samples, parity_chart
from rltoolkit.drawing.diagrams.scales import ValueScale
from rltoolkit.planning.working import FittedIteration
from rltoolkit.viewer.continuous import surveys
from rltoolkit.viewer.continuous.asking import Meaning
from rltoolkit.viewer.continuous.coordinates import Coordinates
from rltoolkit.viewer.continuous.plane import Plane

# More dots would hide the surface. Where there are other coordinates, only those nearest to the plane belong on it.
_MOST_DOTS = 2000
_NEAREST_DOTS = 250
# The residuals' colours end at this many times their root mean square, or one outlier would bleach the rest.
_RESIDUAL_REACH = 2.5
_DIGITS = 3


def fit_charts(
    surface: Field, step: FittedIteration, plane: Plane, coordinates: Coordinates, meaning: Meaning
) -> list[Chart]:
    rows = slice(None, None, math.ceil(len(step.states) / _MOST_DOTS))
    states = step.states[rows]
    targets = step.targets[rows]
    fitted = step.fitted(rows)
    near = _nearest(states, plane)
    scale = surveys.value_scale(meaning, surface.values, targets[near])
    equation = "y = max over a of mean [r + γ V(s′)]."
    fit = "V"
    if step.actions is not None:
        equation = "y = r + γ max over a′ of Q(s′, a′)."
        fit = "max Q"
    which = _which(len(near), len(step.states), plane)
    title = f"Iteration {step.number:,}: targets y (dots) on the fitted {fit}"
    chart = surveys.chart_on(plane, coordinates, title, scale, equation, which, plane.held_words(coordinates))
    on_surface = replace(chart, field=surface.smoothed(scale), dots=_dots(states[near], targets[near], plane))
    name = "V(s)" if step.actions is None else "Q(s, a)"
    residuals = _residuals(states, targets - fitted, plane, coordinates, name)
    parity = parity_chart("A perfect fit would lie on the line", f"fitted {name}", "target y", Samples(fitted, targets))
    return [on_surface, residuals, parity]


def _nearest(states: Floats, plane: Plane) -> Ints:
    others = plane.others
    if not others:
        return np.arange(len(states))
    spans = np.ptp(states[:, others], axis=0)
    gaps = (states[:, others] - np.take(plane.at, others)) / np.where(spans > 0, spans, 1)
    return np.argsort(np.square(gaps).sum(axis=1))[:_NEAREST_DOTS]


def _which(shown: int, count: int, plane: Plane) -> str:
    if shown == count:
        return f"All {count:,} sampled states."
    if plane.others:
        return f"Of {count:,} sampled states, {shown:,} near this slice."
    return f"{shown:,} of {count:,} sampled states."


def _dots(states: Floats, values: Floats, plane: Plane) -> Samples:
    """Along a line, a dot's height is its value."""
    heights = states[:, plane.axes[1]] if len(plane.axes) > 1 else values
    return Samples(states[:, plane.axes[0]], heights, values)


def _residuals(states: Floats, residuals: Floats, plane: Plane, coordinates: Coordinates, name: str) -> Chart:
    """The largest are drawn last."""
    largest = float(np.abs(residuals).max())
    size = math.sqrt(np.square(residuals).mean())
    reach = min(largest, _RESIDUAL_REACH * size) if len(plane.axes) > 1 else largest
    title = f"Residuals: RMS {lettering.number(size, _DIGITS)}, largest {lettering.number(largest, _DIGITS)}"
    chart = surveys.chart_on(plane, coordinates, title, ValueScale(f"y − {name}", -reach, reach))
    order = np.argsort(np.abs(residuals))
    return replace(chart, dots=_dots(states[order], residuals[order], plane), coordinates=())
