import pygame

from rltoolkit.drawing.cached import CachedPicture, Turns


def test_pictures_that_are_always_out_of_date_take_turns_and_one_that_leaves_holds_nobody_up():
    surface = pygame.Surface((4, 4))
    turns = Turns()
    pictures = {name: CachedPicture(turns) for name in "abc"}

    def frame(key, names="abc", is_hurried=True):
        painted = []
        turns.start_frame(is_hurried)
        for name in names:
            pictures[name].draw(surface, surface.get_rect(), key, lambda _, name=name: painted.append(name))
        return "".join(painted)

    assert frame(0) == "abc"
    assert frame(0) == ""
    assert [frame(key) for key in range(1, 8)] == list("abcabca")
    assert sorted(frame(8, "ac") + frame(8, "ac") + frame(8, "ac")) == ["a", "c"]
    assert [frame(key, "a") for key in (8, 20, 21, 22, 22)] == ["", "a", "", "a", ""]
    assert frame(9, is_hurried=False) == "abc"
