"""Maps whose headings, digits or separators could pass for cells."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rltoolkit as rl
from rltoolkit.worlds.grid import building, maps
from rltoolkit.worlds.grid.rules import Cell, Grid

PLAIN = "S # G / . . ."
FRAME = pd.DataFrame([list("S#G"), list("...")])


def read(text, **options):
    Path("m.csv").write_text(text.replace(" / ", "\n"))
    return " / ".join(map(" ".join, maps.symbols(rl.make("m.csv", **options).unwrapped.grid)))


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.to_csv(sep="\t"),
        FRAME.to_csv(sep=";", index_label="row"),
        FRAME.replace(".", "").to_csv(),
        FRAME.to_string(),
        FRAME.set_axis([0, 10]).set_axis([0, 10, 20], axis=1).to_csv(),
        FRAME.set_axis([0, 10]).set_axis([0, 10, 20], axis=1).to_string(),
        FRAME.set_axis([1.5, 0.5]).set_axis([-0.5, 0, 0.5], axis=1).to_csv(sep=";", decimal=","),
        FRAME.set_axis([1, 3]).set_axis([0, 2, 3], axis=1).to_csv(),
        ",A,B,C / 1,S,#,G / 2,.,.,.",
        "A,B,C / S,#,G / .,.,.",
        ",1,2,3 / A,S,#,G / B,.,.,.",
        ",0,1,2 / 3,S,#,G / 7,.,.,.",
        "y,0,1,2 / 1,S,#,G / 0,.,.,.",
        '"","V1","V2","V3" / "1","S","#","G" / "2",".",".","."',
        "S,#,G, / .,.,.,",
        "S\t#\tG\t\t / .\t.\t.\t\t",
        ";0;1;2; / 0;S;#;G; / 1;.;.;.;",
    ],
)
def test_what_can_only_be_headings_or_stray_separators_is_dropped(text):
    assert read(text) == PLAIN


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (FRAME.to_csv(index=False), {"header": True}),
        (FRAME.to_csv(header=False), {"index": True}),
        ("0,0.5,1 / S,#,G / .,.,.", {"header": True}),
        ("30,20,5 / S,#,G / .,.,.", {"header": True}),
        ("2,0,1 / S,#,G / .,.,.", {"header": True}),
        ("0,S,#,G / 2,.,.,.", {"index": True}),
        (",7,2,5 / 3,S,#,G / 3,.,.,.", {"header": True, "index": True}),
        (",-30,-20,-10 / 0,S,#,G / 1,.,.,.", {"header": True, "index": True}),
        (",0,10,20 / 0,S,#,G / 10,,,", {"header": True, "index": True}),
        ("0.0,1.0,2.0 / S,#,G / .,.,.", {"header": True}),
        ("1,2,3 / S,#,G / ,,", {"header": True}),
        ("#,0,1,2 / 0,S,#,G / 1,.,.,.", {"header": True, "index": True}),
        ("S 1 G / 0 0 0", {"wall": 1}),
        ("S,0.0,G / 1.0,1.0,1.0", {"wall": 0}),
        ("S1G / 000", {"wall": 1}),
        ("S # G / 0 0 0", {"floor": 0}),
        (",0,1,2 / 0,S,1,G / 1,0,0,0", {"wall": 1}),
    ],
)
def test_numbers_that_may_not_be_exits_are_asked_about(text, options):
    with pytest.raises(rl.InputError, match=r"m\.csv, line \d.*exit") as caught:
        read(text)
    assert f"--set {next(iter(options))}=" in str(caught.value) or "wall=0" in str(caught.value)
    assert read(text, **options) == PLAIN


@pytest.mark.parametrize(
    "text", ["S 1 G / . 1 . / . . .", "1,1,1,1 / 1,S,,1 / 1,1,1,1", "0 0 0 / 1 1 0 / 0 0 0", "0 0 9 / S 1 0"]
)
def test_other_mazes_of_digits(text):
    with pytest.raises(rl.InputError, match=r"exit.*wall=1"):
        read(text)
    assert read(text, wall=1).count("#") == text.count("1")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("S,#,G, / ,,,", "S # G . / . . . ."),
        (",,, / ,S,#,G / ,.,.,.", ". . . . / . S # G / . . . ."),
        ("S,#,G / .,.,. / ,,", "S # G / . . . / . . ."),
    ],
)
def test_empty_edges_that_may_be_free_are_asked_about(text, kept):
    with pytest.raises(rl.InputError, match=r"separator.*trim=true"):
        read(text)
    assert read(text, trim=True) == PLAIN
    assert read(text, trim=False) == kept


@pytest.mark.parametrize(
    "text",
    [
        ". . . 1 / . # . -1 / S . . .",
        "0 . . S . . 1",
        "0 S 1",
        "0 . . / . . . / . . 0",
        "1 . 1 / . S . / 1 . 1",
        "1 1 1 / . . . / . S .",
        "5 6 / S .",
        "1 5 2 / . S .",
        "-10 1 10 / . S .",
        "-3 -2 -1 / . S .",
        "+0 +10 +20 / . S .",
        "S 1 G / . . .",
        "+0 +1 +2 / S +1 G",
    ],
)
def test_exits_stay_exits(text):
    assert read(text).replace("+", "") == text.replace("+", "")


def test_a_header_of_other_words_needs_its_option():
    text = "left,middle,right / S,#,G / .,.,."
    with pytest.raises(rl.InputError, match=r"unknown symbol 'left'.*header=true"):
        read(text)
    assert read(text, header=True) == PLAIN


def test_ones_are_doubted_when_an_option_gives_the_goal():
    with pytest.raises(rl.InputError, match="wall=1"):
        read("S 1 . / . 1 . / . . .", goal=(0, 2))


def test_the_user_may_say_that_they_are_all_exits():
    assert read("0 1 2 / S 0 G", exits=True) == "+0 +1 +2 / S +0 G"


def test_a_world_file_and_a_maps_text_take_the_same_options():
    Path("w.toml").write_text('wall = 1\nmap = """\nS1G\n000"""')
    for env in (rl.make("w.toml"), rl.make("gridworld", map="S1G\n000", wall=1)):
        assert maps.to_text(env.unwrapped.grid) == "S # G\n. . .\n"


def test_any_saved_world_reads_back_whatever_its_exits_look_like():
    rng = np.random.default_rng(0)
    for _ in range(200):
        shape = rng.integers(1, 5, 2)
        cells = rng.choice([Cell.EXIT] * 6 + [Cell.FREE, Cell.GOAL], shape).astype(np.uint8)
        cells[-1, -1] = Cell.START
        payouts = np.indices(shape).sum(axis=0) % rng.choice([2, 9]) * (cells == Cell.EXIT) * 1.0
        building.save_world(Grid(cells, payouts), Path("w.toml"))
        again = building.read_world(Path("w.toml"))
        assert np.array_equal(again.cells, cells)
        assert np.array_equal(again.payouts, payouts)


@pytest.mark.parametrize("setting", ["slip = 2", "wind = [1]", "cliffs = [[9, 9]]", "bump_reward = 'x'", "slipp = 0"])
def test_a_wrong_setting_is_found_in_its_file(setting):
    Path("w.toml").write_text(f'map = "S.G"\ndiscount = 1\n  {setting}')
    with pytest.raises(rl.InputError, match=r"w\.toml, line 3, column 3: "):
        rl.make("w.toml")
