"""Tiles and gauges."""

import numpy as np
import pytest

from rltoolkit.drawing import plain, style, window

SIZE = (600, 400)


def columns_of(colour, picture):
    return np.nonzero((picture == colour).all(axis=2))[1]


def test_many_states_get_an_overview_with_a_cursor():
    def paint(surface):
        plain.draw_states(surface, range(101), 50)

    strip = window.capture(SIZE, paint)[330:370]
    assert columns_of(style.AMBER, strip).mean() == pytest.approx(300, abs=2)


def test_a_gauge_with_no_bounds_reaches_to_the_next_power_of_ten():
    def picture(bound):
        bounds = np.array([-bound]), np.array([bound])
        return window.capture(SIZE, lambda surface: plain.draw_gauges(surface, ["x"], np.array([42.0]), *bounds))

    assert (picture(np.inf) == picture(100.0)).all()
    assert columns_of(style.BLUE, picture(50.0)).mean() > columns_of(style.BLUE, picture(100.0)).mean()
