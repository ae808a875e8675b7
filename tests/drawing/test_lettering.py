"""Words and numbers on a surface."""

import math

import pygame
import pytest

from rltoolkit.drawing import lettering


@pytest.mark.parametrize(
    ("value", "words"),
    [(-0.001, "0.00"), (-0.5, "−0.50"), (9.996, "10.0"), (99.96, "100"), (2e7, "2×10⁷"), (-math.inf, "−∞")],
)
def test_short_numbers(value, words):
    assert lettering.short(value) == words


def test_any_words_make_one_line_that_keeps_to_its_width():
    surface = pygame.Surface((200, 50))
    place = lettering.text(surface, "one\ntwo\0" * 1000, 14, width=100, topleft=(0, 0))
    assert 80 < place.width <= 100
    assert place.height <= lettering.text(surface, "one", 14, topleft=(0, 0)).height


def test_a_long_label_is_made_smaller_and_not_cut():
    surface = pygame.Surface((400, 50))
    words = "fitted-value-iteration"
    place = lettering.text(surface, words, 20, width=lettering.width_of(words, 15), topleft=(0, 0))
    assert place == lettering.text(surface, words, 15, topleft=(0, 0))


def test_wrapping_keeps_every_word_and_the_width():
    words = "It falls a few times, learns a simulator from that, and balances"
    lines = lettering.wrapped(words, 14, 150)
    assert " ".join(lines) == words
    assert all(lettering.width_of(line, 14) <= 150 for line in lines)
