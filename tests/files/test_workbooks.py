import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
import pytest

import rltoolkit as rl
from rltoolkit.files import text

MAP = [[".", ".", ".", "G"], [".", "#", "#", -1.5], ["S", ".", ".", "."]]
TABLE = [
    ["state", "action", "next state", "probability", "reward", "terminated"],
    ["good", "run", "good", 0.875, 10, False],
    ["good", "run", "worn", 0.125, 10, False],
    ["worn", "mend", "good", 1, -20, False],
    ["worn", "sell", "sold", 1, 1.234, True],
]
NOTES = [["The state of each machine, and the action to take"], ["Ask the works office"]]


def save(name="book.xlsx", top=0, left=0, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row, cells in enumerate(rows):
            for column, value in enumerate(cells):
                sheet.cell(top + row + 1, left + column + 1, value)
    for block in merged:
        sheet.merge_cells(block)
    book.save(name)
    return name


def as_csv(rows):
    Path("plain.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    return "plain.csv"


def values(path, **options):
    return rl.solve(rl.to_mdp(rl.make(path, discount=0.9, **options))).values.tolist()


@pytest.mark.parametrize("rows", [MAP, TABLE], ids=["map", "table"])
@pytest.mark.parametrize(
    "where",
    [{}, {"top": 2, "left": 1}, {"empty": [], "notes": NOTES}],
    ids=["plain", "with margins", "on a later sheet"],
)
@pytest.mark.parametrize("title", [[], [["First floor"], []]], ids=["", "titled"])
def test_a_workbook_reads_as_its_csv_does(rows, where, title):
    assert values(save(**where, data=[*title, *rows])) == values(as_csv(rows))


def test_a_merged_cell_covers_its_whole_block():
    assert values(save(merged=["B2:C2"], data=MAP)) == values(as_csv(MAP))
    assert values(save(merged=["A2:A3", "E2:E3"], data=TABLE)) == values(as_csv(TABLE))


def test_an_empty_row_is_no_part_of_a_map_whose_free_cells_are_written():
    assert values(save(data=[MAP[0], [], *MAP[1:]])) == values(as_csv(MAP))


def test_a_margin_that_could_be_free_cells_is_asked_about():
    name = save(top=1, data=[["S", None, "G"], [None, "#", None]])
    with pytest.raises(rl.InputError, match=r"may be free cells.*trim=true"):
        values(name)
    assert values(name, trim=True) == values(as_csv([["S", ".", "G"], [".", "#", "."]]))
    assert values(name, trim=False) == values(as_csv([["."] * 3, ["S", ".", "G"], [".", "#", "."]]))


def test_a_policy_beside_its_model():
    name = save(model=TABLE, policy=[["state", "action"], ["good", "run"], ["worn", "sell"]])
    agent = rl.load(name, rl.make(name, discount=0.9))
    assert [int(agent.predict(state)[0]) for state in (0, 1)] == [0, 2]


@pytest.mark.parametrize(
    "stamp",
    [
        lambda when: [when],
        lambda when: [when.time()],
        lambda when: [when - datetime(2025, 1, 30)],
        lambda when: [when.date(), when.time()],
    ],
    ids=["dates", "times of day", "durations", "two columns"],
)
def test_a_log_with_real_dates_and_times(stamp):
    stamps = [stamp(datetime(2025, 1, 31, 23, 59, 50) + timedelta(seconds=row / 2)) for row in range(40)]
    rows = [[*when, 1.234 + row, row % 2 == 1] for row, when in enumerate(stamps)]
    header = [*["day", "when"][-len(stamps[0]) :], "x", "u"]
    data = rl.read_log(save(top=1, left=2, notes=NOTES, log=[["Rig 2"], header, *rows[::-1]]), states="x", actions="u")
    assert (data.sample_time, len(data)) == (0.5, 39)
    assert (data.states[:2, 0].tolist(), data.actions[:2, 0].tolist()) == ([1.234, 2.234], [0, 1])


def test_of_two_sheets_alike_the_first_is_read_with_a_warning():
    with pytest.warns(rl.DataWarning, match="read the sheet 'first', and left out 'second'"):
        assert values(save(first=MAP, second=[["S", "G"]])) == values(as_csv(MAP))


def rewritten(name, old, new):
    with zipfile.ZipFile(name) as source, zipfile.ZipFile("new.xlsx", "w", zipfile.ZIP_DEFLATED) as target:
        for member in source.namelist():
            target.writestr(member, source.read(member).replace(old, new))
    return "new.xlsx"


def test_a_formula_gives_its_saved_value_and_is_refused_without_one():
    name = save(data=[["S", ".", "=2+3"]])
    with pytest.raises(rl.InputError, match="cell C1: the formula has no saved value"):
        values(name)
    assert values(rewritten(name, b"</f>", b"</f><v>5</v>")) == values(as_csv([["S", ".", "+5"]]))


def test_an_error_names_the_row_and_column_of_the_sheet():
    with pytest.raises(rl.InputError, match=r"line 4, column 3: unknown symbol '#REF!'"):
        values(save(top=2, left=1, data=[["S", ".", "G"], [".", "#REF!", "."]]))


def test_a_damaged_empty_or_oversized_workbook_is_refused(monkeypatch):
    name = save(data=MAP)
    Path("cut.xlsx").write_bytes(Path(name).read_bytes()[:999])
    for damaged in ("cut.xlsx", rewritten(name, b"</row>", b"<")):
        with pytest.raises(rl.InputError, match="cannot be read as a workbook"):
            values(damaged)
    with pytest.raises(rl.InputError, match="is empty"):
        values(save("empty.xlsx", data=[]))
    with pytest.raises(rl.InputError, match="over the limit of 10,000,000 cells"):
        values(save("far.xlsx", top=1_000_000, left=16_000, data=MAP))
    monkeypatch.setattr(text, "MAX_BYTES", 2**20)
    with pytest.raises(rl.InputError, match="unpacks to more than the limit of 1 MB"):
        values(rewritten(name, b"</sheetData>", b" " * 2**21 + b"</sheetData>"))
