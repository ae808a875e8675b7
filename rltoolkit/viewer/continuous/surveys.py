"""An agent's values and actions over a plane, as charts."""

import math
from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import style
from rltoolkit.drawing.axes import Axis, rounded_range
from rltoolkit.drawing.diagrams.field import Chart, Field
from rltoolkit.drawing.diagrams.scales import HUES, ActionScale, ValueScale
from rltoolkit.viewer.continuous.actions import Actions
from rltoolkit.viewer.continuous.asking import Meaning, Question
from rltoolkit.viewer.continuous.coordinates import Coordinates
from rltoolkit.viewer.continuous.plane import Plane

# The charts, or else why there are none.
Answer = list[Chart] | str
Survey = Generator[Answer | None, None, None]
Charting = Callable[[Field], list[Chart]]

# Cells along each axis of a plane, and of a line: as many as the effort allows, within these limits.
_CELLS = {2: (10, 90), 1: (40, 400)}
_MOST_EFFORT = 4_000_000
# The effort from one pause to the next. A survey that takes more than a few such pieces is first made roughly.
_PIECE = 40_000
_QUICK_PIECES = 3
_ROUGH_SHARE = 1 / 3
# An action of more numbers than this has only the first charted.
_MOST_ACTION_CHARTS = 6
# Actions are pale, so that a trajectory shows on them. A few run from orange to blue, as a continuous one's numbers do.
_PALENESS = 0.45
_FEW_HUES = {2: (style.RED, style.BLUE), 3: (style.RED, (245, 235, 190), style.BLUE)}


def survey(question: Question, plane: Plane, charting: Charting, with_draft: bool) -> Survey:
    """A job for `background`. How fine it is depends only on the effort, so a picture is the same on any machine."""
    rank = len(plane.axes)
    count = int(np.clip((_MOST_EFFORT / question.effort) ** (1 / rank), *_CELLS[rank]))
    counts = [count]
    if with_draft and count**rank * question.effort > _QUICK_PIECES * _PIECE:
        counts.insert(0, math.ceil(_ROUGH_SHARE * count))
    size = max(math.ceil(_PIECE / question.effort), question.batch)
    for count in counts:
        edges = plane.edges([count] * rank)
        states = plane.states(edges)
        answers = []
        try:
            ask = question.prepare()
            for first in range(0, len(states), size):
                if first:
                    yield None
                with np.errstate(all="ignore"):
                    answers.append(ask(states[first : first + size]))
        except Exception as error:  # It may be anybody's code, and these states are not those that it was made for.
            yield f"The agent could not be asked about these states ({type(error).__name__}: {error})."
            return
        values = np.concatenate(answers)
        yield charting(Field(edges, values.reshape(*[count] * rank, *values.shape[1:])))


def value_scale(meaning: Meaning, *values: Floats) -> ValueScale:
    low, high = style.value_range(np.concatenate([np.ravel(part) for part in values]))
    if low == high:  # Alone, it would have the deepest colour, on which a trajectory hardly shows.
        low, high = rounded_range(low, high)
    return ValueScale(meaning.value, low, high, meaning.sign, symmetric=True)


def chart_on(plane: Plane, coordinates: Coordinates, title: str, scale: ValueScale | ActionScale, *notes: str) -> Chart:
    """With nothing on it yet. Along a line, the scale is the upward axis."""
    x, *rest = plane.titled(coordinates)
    y = rest[0] if rest else _as_axis(scale)
    note = " ".join(filter(None, notes))
    return Chart(title, note, x, y, scale, coordinates=plane.axes)


def grey_note(field: Field) -> str:
    if np.isnan(field.values).any():
        return "Grey: not tried, or unknown."
    return ""


def value_chart(
    field: Field, plane: Plane, coordinates: Coordinates, meaning: Meaning, caveat: str, is_table: bool
) -> list[Chart]:
    title = "Cost to go" if meaning is Meaning.COST else "Values"
    scale = value_scale(meaning, field.values)
    chart = chart_on(plane, coordinates, title, scale, plane.held_words(coordinates), caveat, grey_note(field))
    return [replace(chart, field=field if is_table else field.smoothed(scale))]


def policy_charts(field: Field, plane: Plane, coordinates: Coordinates, actions: Actions, caveat: str) -> list[Chart]:
    """One for each number in an action."""
    count = field.values.shape[-1]
    charts = []
    for axis in range(min(count, _MOST_ACTION_CHARTS)):
        part = Field(field.edges, field.values[..., axis])
        title = "Policy"
        if count > 1:
            title = f"Policy, part {axis + 1} of {count}"
        scale = _action_scale(actions, axis, part.values)
        chart = chart_on(plane, coordinates, title, scale, plane.held_words(coordinates), caveat, grey_note(field))
        charts.append(replace(chart, field=part))
    return charts


def _action_scale(actions: Actions, axis: int, taken: Floats) -> ValueScale | ActionScale:
    if actions.are_listed:
        hues = [style.mix(hue, style.WHITE, _PALENESS) for hue in _FEW_HUES.get(len(actions.titles), HUES)]
        return ActionScale("Action", actions.titles, hues=hues)
    low, high = actions.limits(axis) or style.value_range(taken)
    neutral = 0.0 if low < 0 < high else (low + high) / 2
    return ValueScale(actions.titles[axis], low, high, neutral=neutral, symmetric=True)


def _as_axis(scale: ValueScale | ActionScale) -> Axis:
    if isinstance(scale, ActionScale):
        return scale.axis
    return Axis(scale.title, *rounded_range(scale.low, scale.high))
