import numpy as np
import pytest

import rltoolkit as rl


@pytest.mark.parametrize(
    "units", [["min,°C,kW"], ["[min],[°C],[-]"], ["min,degC,1"], ["min,K"], ["min,C,%", ",Smp,Avg"]]
)
def test_a_row_of_units_gives_the_unit_of_time(boiler, units):
    header, *rows = boiler.lines(lambda row, _: row)
    data, warning = boiler.read([header, *units, *rows[:700], header, *units, *rows[700:]])
    boiler.check(data)
    assert not warning


def test_a_row_of_units_says_that_angles_are_in_degrees(boiler):
    header, *rows = boiler.lines()
    data, _ = boiler.read([header, ",deg,", *rows], angles="water")
    assert data.states[:, 0] == pytest.approx(np.radians(boiler.water[:-1]))


@pytest.mark.parametrize(
    "footer",
    [
        ["End of log"],
        ["Mean,40.1,0.5", "Max,47.0,1.0"],
        ["", "Stopped by user, 1 Feb, 22:00, battery 80%"],
        ["Summary", "rows,errors", "1500,0"],
        ["1500 rows"],
        ["Exported 2025-02-01 22:00,,"],
        [",40.1,0.5"],
    ],
)
def test_a_footer_is_left_out(boiler, footer):
    data, warning = boiler.read([*boiler.lines(), *footer])
    boiler.check(data)
    assert "Left out" in warning


def test_comments_and_titles_are_skipped(boiler):
    header, *rows = boiler.lines()
    lines = [
        "# water, flame",
        "Site,Cellar,Unit,Two",
        header,
        *rows[:9],
        '# a 5" pipe, 3, 4',
        "// x",
        *rows[9:],
        "#end",
    ]
    data, warning = boiler.read(lines[1:])
    boiler.check(data)
    assert not warning
    boiler.check(boiler.read(lines)[0])


@pytest.mark.parametrize("text", ["WiFi reconnected", "WiFi reconnected,,"])
def test_a_line_of_text_among_the_rows_is_reported(boiler, text):
    lines = boiler.lines()
    data, warning = boiler.read([*lines[:50], text, *lines[50:]])
    boiler.check(data)
    assert "line 51" in warning


@pytest.mark.parametrize("kept", range(1, 31))
def test_a_last_line_cut_anywhere_is_left_out(boiler, kept):
    *lines, last = boiler.lines()
    data, warning = boiler.read([*lines, last[:kept]], end="")
    boiler.check(data, rows=-1)
    assert "line 1501" in warning


def test_a_last_line_cut_inside_quotes_is_left_out(boiler):
    *lines, last = ['"' + line.replace(",", '","') + '"' for line in boiler.lines()]
    boiler.check(boiler.read([*lines, last[:25]], end="")[0], rows=-1)


def test_a_whole_last_line_needs_no_line_end(boiler):
    boiler.check(boiler.read(boiler.lines(), end="")[0])


def test_a_line_cut_in_the_middle_of_the_log_is_a_missing_row(boiler):
    lines = boiler.lines()
    lines[100] = lines[100][:21]
    data, warning = boiler.read(lines)
    assert len(data) == 1497 and "line 101" in warning


def test_a_row_with_too_many_cells_is_refused(boiler):
    lines = boiler.lines()
    lines[100] += ",5"
    with pytest.raises(rl.InputError, match=r"line 101.*4 cells, and the header 3"):
        boiler.read(lines)


@pytest.mark.parametrize("title", [[], ["Boiler log"]])
def test_with_no_header_columns_go_by_number(boiler, title):
    lines = [*title, *boiler.lines()[1:]]
    with pytest.raises(rl.InputError, match=r"no header.*number from 1"):
        boiler.read(lines)
    boiler.check(boiler.read(lines, states="2", actions="3")[0])


def test_numbers_may_be_headings(boiler):
    boiler.check(boiler.read(["0,1,2", *boiler.lines()[1:]], states="1", actions="2")[0])
    boiler.check(boiler.read(["time,101,205", *boiler.lines()[1:]], states="101", actions="205")[0])


def test_a_header_behind_a_hash_and_nulls_after_a_loss_of_power(boiler):
    boiler.check(boiler.read(boiler.lines(heading="# time"), end="\n" + "\0" * 99, time="time")[0])
