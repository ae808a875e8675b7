import numpy as np
import pygame
import pytest

from rltoolkit.drawing import axes, lettering


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (10.0, "10"),
        (-0.0, "0"),
        (0.1 + 0.2, "0.3"),
        (-1250, "−1,250"),
        (1e-7, "10⁻⁷"),
        (2.5e9, "2.5×10⁹"),
        (np.inf, "∞"),
    ],
)
def test_numbers_are_written_as_people_do(value, words):
    assert lettering.number(value) == words


def test_ticks_are_round_and_within_the_range():
    assert axes.round_ticks(-0.07, 0.07, 4) == pytest.approx([-0.05, 0, 0.05])
    assert axes.round_ticks(2, 0, 10, whole=True) == [0, 1, 2]
    assert axes.round_ticks(3, 3, 5) == [3]


def test_a_plot_turns_values_into_pixels_and_back():
    surface = pygame.Surface((400, 300))
    plot = axes.draw(surface, surface.get_rect(), axes.Axis("x", -2, 2), axes.Axis("y", 10, 0), 1)
    assert surface.get_rect().contains(plot.rect)
    assert plot.pixels(-2, 0).tolist() == [list(plot.rect.topleft)]
    assert plot.point(plot.pixels(0.5, 7)[0]) == pytest.approx((0.5, 7))


def test_a_few_long_names_are_cut_short_and_none_is_left_out():
    names = ["keep", "preventive maintenance by a contractor", "replace", "scrap"]
    ticks = axes.Axis("", -0.5, 3.5, list(enumerate(names))).ticks_across(400)
    assert [words[:4] for _, words in ticks] == [name[:4] for name in names]
    assert all(lettering.width_of(words, lettering.LABEL) < 100 for _, words in ticks)
