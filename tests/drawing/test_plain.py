"""Tiles and gauges."""

import numpy as np
import pytest

from rltoolkit.drawing import plain, style, window

SIZE = (600, 400)


def columns_of(colour, picture):
    return np.nonzero((picture == colour).all(axis=2))[1]


@pytest.mark.parametrize(("sign", "colour"), [(1.0, style.HEAT[-1]), (-1.0, style.HEAT[0])])
def test_the_greatest_reward_is_the_bluest_tile_and_the_greatest_cost_the_most_orange(sign, colour):
    def paint(surface):
        plain.draw_states(surface, "ab", ["go"], 0, np.array([1.0, 2.0]), np.array([0, -1]), sign)

    assert columns_of(colour, window.capture(SIZE, paint)).mean() > 300


def test_many_states_get_an_overview_with_a_cursor():
    def paint(surface):
        plain.draw_states(surface, range(101), (), 50, np.arange(101.0), None)

    strip = window.capture(SIZE, paint)[330:370]
    assert columns_of(style.AMBER, strip).mean() == pytest.approx(300, abs=2)


def test_a_gauge_with_no_bounds_reaches_to_the_next_power_of_ten():
    def picture(bound):
        bounds = np.array([-bound]), np.array([bound])
        return window.capture(SIZE, lambda surface: plain.draw_gauges(surface, ["x"], np.array([42.0]), *bounds))

    assert (picture(np.inf) == picture(100.0)).all()
    assert columns_of(style.BLUE, picture(50.0)).mean() > columns_of(style.BLUE, picture(100.0)).mean()
