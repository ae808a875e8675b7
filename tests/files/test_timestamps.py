from pathlib import Path

import pytest

import rltoolkit as rl
from rltoolkit.files import tables, timestamps


def seconds(*cells):
    Path("log.csv").write_text("\n".join(["time", *cells]))
    return timestamps.seconds(tables.read("log.csv", tables.wordiness), 0).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ("0", "86400"),
        ("2024-03-30T12:00+01:00", "2024-03-31T13:00+02:00"),
        ("01/02/2024 10:00", "02/02/2024 10:00"),
        ("02/01/2024 10:00", "02/02/2024 10:00"),
        ("2024-02-01 10:00", "2 Feb 2024 10:00"),
    ],
)
def test_a_day_apart_however_it_is_written(cells):
    assert seconds(*cells) == [0, 86400]


def test_a_cell_that_is_no_time_is_pointed_at():
    with pytest.raises(rl.InputError, match=r"line 3.*expected a time, not 'soon'"):
        seconds("2024-02-01 10:00", "soon")
