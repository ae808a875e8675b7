"""The learned A and B beside the true ones."""

import functools

import numpy as np
import pygame

from rltoolkit.core import generators
from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import captions, lettering
from rltoolkit.drawing.run import Knowledge
from rltoolkit.envs.conversion import to_simulator
from rltoolkit.learning import fence
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.viewer.continuous.coordinates import Coordinates
from rltoolkit.viewer.continuous.page import Page, Rank
from rltoolkit.viewer.continuous.subject import Subject
from rltoolkit.viewer.learned import matrices, slopes
from rltoolkit.viewer.learned.matrices import Table
from rltoolkit.viewer.learned.slopes import Comparison
from rltoolkit.viewer.naming import split

# In `Comparison.effects`: an error that is worth an outline, and one that is not worth a digit.
_LARGE_ERROR = 0.1
_NEGLIGIBLE = 0.0005
_MOST_DIGITS = 4
# A point with more numbers than this is too long to spell out.
_LONGEST_POINT = 8
# Past so many observations, the differences take too long for a window.
_LARGEST = 64


class MatricesPage(Page):
    name = "matrices"
    title = "A, B"
    lacking = "It has no A and B of observations."

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._shown: tuple[Knowledge, Comparison] | None = None

    def rank(self) -> Rank:
        model = self.subject.run.knowledge.learned
        if model is None or fence.memory_of(model) is not None or model.dimension > _LARGEST:
            return Rank.NOTHING
        return Rank.SOME

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        run = self.subject.run
        knowledge = run.knowledge
        # A busy trainer may be changing the world, and drawing from the global generators.
        if not run.busy and (self._shown is None or self._shown[0] is not knowledge):
            assert knowledge.learned is not None
            self._shown = (knowledge, slopes.compare(knowledge.learned, knowledge.data, self._world))
        if self._shown is None:
            captions.statement(surface, area, "The agent is fitting its model…", unit)
        else:
            self.draw_cached(surface, area, self._paint_page, self._shown[0], unit)

    def draw_aside(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> bool:
        if self._shown is None or self._shown[1].true is None:
            return False
        self.draw_cached(surface, area, self._paint_errors, self._shown[0], unit)
        return True

    @functools.cached_property
    def _world(self) -> Simulator | None:
        try:
            with generators.kept():
                return to_simulator(self.subject.run.env)
        except InputError:
            return None

    @functools.cached_property
    def _names(self) -> list[str]:
        """Of the columns."""
        actions = self.subject.actions
        inputs = actions.titles[1:] if actions.are_listed else [split(title)[0] for title in actions.titles]
        return [*observation_names(self.subject.coordinates), *inputs]

    def _paint_page(self, picture: pygame.Surface, knowledge: Knowledge, unit: float) -> None:
        assert self._shown is not None
        _, comparison = self._shown
        heading = "next s = A s + B a + offset"
        if not isinstance(knowledge.learned, LinearSimulator):
            heading = f"Its model, linearised: {heading}"
        area = captions.heading(picture, picture.get_rect(), heading, unit)
        if comparison.true is None:
            area = captions.statement(
                picture, area, "This world offers no simulator, so there is no true A or B.", unit
            )
        noted = captions.note(picture, area, self._explanation(knowledge, comparison), unit)
        if noted == area and comparison.true is not None:
            noted = captions.statement(picture, area, f"About {_point_name(knowledge)}", unit)
        area = captions.legend(picture, noted, matrices.LEGEND, unit)
        tables = [_table("Learned", comparison.learned, slopes.changes(comparison.learned), comparison)]
        if comparison.true is not None:
            tables.append(_table("True", comparison.true, slopes.changes(comparison.true), comparison))
        matrices.draw(picture, area, tables, self._names, unit)

    def _paint_errors(self, picture: pygame.Surface, knowledge: Knowledge, unit: float) -> None:
        assert self._shown is not None
        _, comparison = self._shown
        errors = comparison.errors
        assert errors is not None
        sizes = np.abs(comparison.effects(errors))
        row, column = np.unravel_index(sizes.argmax(), sizes.shape)
        worst = f"Worst: {self._names[column]} → {self._names[row]}, {sizes.max():.1%} of a usual step."
        worst += f" Colours are {1 / _LARGE_ERROR:.0f} times as strong here."
        area = captions.statement(picture, picture.get_rect(), worst, unit)
        matrices.draw(picture, area, [_table("Error in", errors, errors / _LARGE_ERROR, comparison)], self._names, unit)

    def _explanation(self, knowledge: Knowledge, comparison: Comparison) -> str:
        centre, spread = comparison.point
        point = _point_name(knowledge)
        if len(centre) <= _LONGEST_POINT:
            values = [_rounded(value, _LARGE_ERROR * width) for value, width in zip(centre, spread, strict=True)]
            point += f": s = ({', '.join(values[: len(comparison.learned)])})"
            point += f", a = ({', '.join(values[len(comparison.learned) :])})"
        sentences = []
        if comparison.true is not None:
            sentences.append(f"True: the world's simulator, unseen by the agent, linearised at {point}.")
        elif not isinstance(knowledge.learned, LinearSimulator):
            sentences.append(f"It is linearised at {point}.")
        if self.subject.actions.are_listed:
            sentences.append(f"B is the effect in place of {self.subject.actions.titles[0]}.")
        if comparison.true is not None and len(self.subject.coordinates) < len(comparison.true):
            sentences.append("Errors count only in directions in which s can move.")
        if _large_errors(comparison).any():
            sentences.append(f"Boxed: off by over {_LARGE_ERROR:.0%} of a usual step.")
        return " ".join(sentences)


def observation_names(coordinates: Coordinates) -> list[str]:
    """Where those are not the coordinates, each is named for the one that it is, or is the cosine or sine of."""
    if coordinates.observe is None:
        return coordinates.names
    state = np.random.default_rng(0).uniform(0.1, 0.7, len(coordinates))
    forms = {"{}": state, "cos {}": np.cos(state), "sin {}": np.sin(state)}
    known = {
        form.format(name): values[axis] for form, values in forms.items() for axis, name in enumerate(coordinates.names)
    }
    return [
        next((name for name, value in known.items() if np.isclose(value, observed)), f"observation {place}")
        for place, observed in enumerate(np.ravel(coordinates.observe(state[None])))
    ]


def _point_name(knowledge: Knowledge) -> str:
    if knowledge.data is None:
        return "the mean start"
    return "the mean of the data"


def _table(title: str, entries: Floats, coloured_by: Floats, comparison: Comparison) -> Table:
    precisions = _NEGLIGIBLE / comparison.effects(np.ones_like(entries))
    words = [list(map(_rounded, row, steps)) for row, steps in zip(entries, precisions, strict=True)]
    return Table(title, words, comparison.effects(coloured_by), _large_errors(comparison))


def _large_errors(comparison: Comparison) -> Bools:
    if comparison.errors is None:
        return np.zeros(comparison.learned.shape, np.bool_)
    return np.abs(comparison.effects(comparison.errors)) >= _LARGE_ERROR


def _rounded(value: float, precision: float) -> str:
    """With no digit that is much finer than `precision`."""
    return lettering.number(round(value, -int(np.floor(np.log10(precision)))), _MOST_DIGITS)
