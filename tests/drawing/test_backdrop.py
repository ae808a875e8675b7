import itertools
from types import SimpleNamespace

import pygame
import pytest

from rltoolkit.drawing import backdrop


@pytest.mark.parametrize(
    ("seconds", "changes", "paintings"),
    [(0.0, {}, 20), (0.014, {}, 4), (0.014, {"is_unhurried": True}, 20), (0.014, {"phase": 1.0}, 20)],
)
def test_only_a_slow_picture_of_racing_training_skips_frames(monkeypatch, seconds, changes, paintings):
    monkeypatch.setattr(backdrop, "time", SimpleNamespace(thread_time=itertools.count(0, seconds).__next__))
    kept = backdrop.Backdrop(SimpleNamespace(**{"training": True, "phase": 0.5, "is_unhurried": False} | changes))
    surface = pygame.Surface((4, 4))
    painted = []
    for sweep in range(20):
        kept.draw(surface, painted.append, "values", sweep)
    assert len(painted) == paintings
    kept.draw(surface, lambda picture: picture.fill("red"), "policy", sweep)
    assert surface.get_at((0, 0)) == pygame.Color("red")
