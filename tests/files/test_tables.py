from pathlib import Path

import pytest

import rltoolkit as rl
from rltoolkit.files import tables, text


def read(content):
    Path("t.csv").write_text(content)
    return tables.read("t.csv", tables.wordiness)


def test_blank_lines_repeated_headers_and_trailing_separators_are_dropped():
    table = read("a,b,\n1,2,\n , \na,b\n3,4\n")
    assert (table.header, table.columns, table.lines) == (["a", "b"], [["1", "3"], ["2", "4"]], [2, 5])


@pytest.mark.parametrize(("cell", "value"), [("1 234 567", 1234567), ("1.234,5", 1234.5), ("1,234.5", 1234.5)])
def test_thousands_may_be_grouped(cell, value):
    assert tables.number(cell, None) == value


@pytest.mark.parametrize(
    ("cells", "separator", "mark"),
    [
        (["0,5"], "\t", ","),
        (["0,5", "0.5"], ";", None),
        (["1,234"], ";", ","),
        (["1,234"], "\t", None),
        (["1"], ",", "."),
    ],
)
def test_the_decimal_mark(cells, separator, mark):
    assert tables.decimal_mark(cells, separator) == mark


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "is empty"),
        ("a,b\n", "no rows below it"),
        ("a,b\n,1", "line 2.*the cell is empty"),
        ("A,a_\n1,2", "columns 1 and 2 both stand for 'a'"),
        ("a,b\n1," + "9" * 200_000, "cannot be read as a table"),
        ("a\0b", "not a text file"),
    ],
    ids=range(6),
)
def test_a_bad_table_names_its_cause(content, message):
    with pytest.raises(rl.InputError, match=message):
        table = read(content)
        table.numbers(table.require("a"))


def test_a_file_that_is_missing_or_too_large_is_refused(monkeypatch):
    with pytest.raises(rl.InputError, match=r"Cannot read t\.csv"):
        text.read("t.csv")
    monkeypatch.setattr(text, "MAX_BYTES", 3)
    with pytest.raises(rl.InputError, match="larger than the limit"):
        read("a,b\n1,2")


def test_rows_keep_their_lines_past_a_cell_of_several():
    table = read('a,b\n"one\ntwo",1\n\n5" pipe,"x,y"\n')
    assert (table.columns, table.lines) == ([["one\ntwo", '5" pipe'], ["1", "x,y"]], [3, 5])


@pytest.mark.parametrize(("row", "count"), [("1", 1), ("1,2,3", 3), ("1,2,,,5", 5)])
def test_a_row_of_another_width_is_refused(row, count):
    with pytest.raises(rl.InputError, match=f"line 4.*{count} cells, and the header 2"):
        read(f"a,b\n1,\n\n{row}\n3,4")
