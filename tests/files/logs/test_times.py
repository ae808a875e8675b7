from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import rltoolkit as rl

FORMS = {
    "UTC": lambda row, when: f"{when} UTC",
    "EST": lambda row, when: f"{when:%m/%d/%Y %I:%M:%S %p} EST",
    "a zone in the middle": lambda row, when: f"{when:%a %b %d %H:%M:%S} CET {when:%Y}",
    "a place": lambda row, when: f"{when.isoformat()}+01:00[Europe/Berlin]",
    "an offset from GMT": lambda row, when: f"{when} GMT+0100",
    "day first": lambda row, when: f"{when:%d.%m.%y %H:%M}",
    "compact": lambda row, when: f"{when:%Y%m%dT%H%M%S}",
    "compact with an underscore": lambda row, when: f"{when:%Y%m%d_%H%M%S}",
    "compact digits": lambda row, when: f"{when:%Y%m%d%H%M%S}",
    "compact minutes": lambda row, when: f"{when:%Y%m%d%H%M}",
    "epoch seconds": lambda row, when: 1_700_000_000 + 60 * row,
    "epoch milliseconds": lambda row, when: 1_700_000_000_000 + 60_000 * row,
    "elapsed": lambda row, when: f"{row // 60}:{row % 60:02}:00",
    "elapsed days": lambda row, when: f"{row // 1440} day {row // 60 % 24:02}:{row % 60:02}:00",
    "a timedelta": lambda row, when: f'"{timedelta(minutes=row)}"',
    "minutes and seconds": lambda row, when: f"{row}:00.0",
    "minutes and seconds that wrap": lambda row, when: f"{row % 60:02}:00.0",
    "time of day": lambda row, when: f"{when:%H:%M:%S}",
    "hours and minutes": lambda row, when: f"{when:%H:%M}",
    "elapsed hours and minutes": lambda row, when: f"{row // 60}:{row % 60:02}",
    "digits of the day": lambda row, when: f"{when:%H%M%S}",
    "compact milliseconds": lambda row, when: f"{when:%Y%m%d%H%M%S}000",
    "a colon before milliseconds": lambda row, when: f"{when:%H:%M:%S}:000",
    "days and a point": lambda row, when: f"{row // 1440}.{row // 60 % 24:02}:{row % 60:02}:00",
    "units in the cells": lambda row, when: f"{row // 60}h {row % 60}min",
    "time of day and a zone": lambda row, when: f"{when:%H:%M:%S} CET",
    "twelve hours": lambda row, when: f"{when:%I:%M:%S %p}",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("direction", [1, -1])
def test_every_form_of_time_is_found_and_orders_the_rows(boiler, form, direction):
    header, *rows = boiler.lines(FORMS[form])
    data, warning = boiler.read([header, *rows[::direction]])
    boiler.check(data)
    assert not warning


@pytest.mark.parametrize(
    ("heading", "sample_time"), [("t", 1), ("T", 1), ("minute", 60), ("elapsed_ms", 0.001), ("Time [h]", 3600)]
)
def test_a_heading_gives_the_unit(boiler, heading, sample_time):
    boiler.check(boiler.read(boiler.lines(lambda row, _: row, heading))[0], sample_time)


@pytest.mark.parametrize("time", [None, "date", "time"])
def test_a_date_and_a_time_in_two_columns(boiler, time):
    header, *rows = boiler.lines(lambda _, when: f"{when:%d/%m/%Y,%H:%M}", "date,time")
    boiler.check(boiler.read([header, *rows[::-1]], time=time)[0])


@pytest.mark.parametrize("layout", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S %Z", "%Y%m%d%H%M%S"])
@pytest.mark.parametrize(
    ("zone", "month", "day"), [("Europe/Berlin", 3, 30), ("Europe/Berlin", 10, 26), ("America/New_York", 11, 2)]
)
@pytest.mark.parametrize("direction", [1, -1])
def test_a_change_of_clocks_is_no_break(boiler, layout, zone, month, day, direction):
    start = datetime(2024, month, day, 18, tzinfo=UTC)
    header, *rows = boiler.lines(
        lambda row, _: f"{(start + timedelta(minutes=row)).astimezone(ZoneInfo(zone)):{layout}}"
    )
    boiler.check(boiler.read([header, *rows[::direction]])[0])


@pytest.mark.parametrize("period", [0.1, 0.25, 0.4, 0.8, 1.2, 1.5, 2.5])
def test_stamps_coarser_than_the_sampling(boiler, period):
    data, warning = boiler.read(boiler.lines(lambda row, _: int(0.3 + period * row)))
    assert data.sample_time == pytest.approx(period, rel=0.005)
    boiler.check(data, data.sample_time)
    assert not warning


@pytest.mark.parametrize("jitter", [0.01, 0.1, 0.2, 0.3])
def test_stamps_that_jitter_leave_the_rows_as_they_are(boiler, jitter):
    errors = np.random.default_rng(0).uniform(-jitter, jitter, 1500)
    data, warning = boiler.read(boiler.lines(lambda row, _: f"{row + errors[row]:.4f}"))
    boiler.check(data, 1)
    assert not warning


def test_repeated_and_stray_rows_are_put_right(boiler):
    header, *rows = boiler.lines()
    rows[200], rows[201] = rows[201], rows[200]
    rows.insert(900, rows.pop(400))
    data, warning = boiler.read([header, *rows[:50], *rows[49:1200], *rows[1100:]])
    boiler.check(data)
    assert "101 repeated row(s), the first on line 52" in warning and "Sorted" in warning


def test_every_row_twice_or_all_shuffled(boiler):
    header, *rows = boiler.lines()
    boiler.check(boiler.read([header, *np.repeat(rows, 2)])[0])
    boiler.check(boiler.read([header, *np.random.default_rng(0).permutation(rows)])[0])


def test_a_clock_that_restarts_begins_a_run(boiler):
    data, _ = boiler.read(boiler.lines(lambda row, _: row % 500))
    assert data.series.edges.tolist() == [0, 500, 1000, 1500]
    assert data.series.readings[:, 0] == pytest.approx(boiler.water)


def test_a_long_gap_begins_a_run(boiler):
    data, warning = boiler.read(boiler.lines(lambda row, _: row + 100 * (row >= 600)))
    assert (data.series.edges.tolist(), len(data), warning) == ([0, 600, 1500], 1498, "")


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("time left", lambda row, _: 1500 - row),
        ("T", lambda row, _: f"{20 + 60 * 0.998**row:.3f}"),
        ("minute", lambda row, _: row % 60),
        ("id", lambda row, _: 9 - row // 300),
        ("time", lambda row, _: 0),
        ("time", lambda row, _: "day"),
        ("epoch", lambda row, _: row**2 // 100_000),
        ("serviced", lambda row, _: f"2024-01-{1 + row**2 // 100_000:02}"),
    ],
)
def test_a_column_that_is_not_the_time_changes_nothing(boiler, heading, cell):
    data, warning = boiler.read(boiler.lines(cell, heading))
    boiler.check(data, None)
    assert not warning


def test_a_bad_stamp_is_refused_only_in_a_column_that_was_named(boiler):
    header, *rows = boiler.lines(lambda row, when: "2025-13-45 99:00" if row == 70 else when)
    boiler.check(boiler.read([header, *rows[::-1]])[0])
    with pytest.raises(rl.InputError, match=r"line 72.*expected a time"):
        boiler.read([header, *rows], time="time")


def test_rows_that_are_stamped_in_batches(boiler):
    data, _ = boiler.read(boiler.lines(lambda row, _: row // 5 * 5 + row % 5 / 1000))
    assert data.sample_time == pytest.approx(1, rel=0.005)
    boiler.check(data, data.sample_time)


@pytest.mark.parametrize(("heading", "cell"), [("step", lambda row, _: row), ("date", lambda _, when: when.date())])
def test_a_counter_or_a_date_shows_that_the_newest_is_first(boiler, heading, cell):
    header, *rows = boiler.lines(cell, heading)
    boiler.check(boiler.read([header, *rows[::-1]])[0], None)
