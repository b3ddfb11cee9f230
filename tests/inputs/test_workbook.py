import datetime
import io
import re
import zipfile

import pytest
from openpyxl import Workbook

from symgp.inputs.files import workbook
from symgp.inputs.table import read_table

pytestmark = pytest.mark.filterwarnings("ignore::symgp.TableWarning")

TABLE = [["t", "y"], [0.1, 1.234], [2, 1e-300], [3, 6.02e23]]
COLUMNS = [[0.1, 2, 3], [1.234, 1e-300, 6.02e23]]


def saved(merge=(), hidden=(), **sheets):
    book, file = Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merge:
            sheet.merge_cells(cells)
    book.save(file)
    return io.BytesIO(file.getvalue())


def test_titles_margins_and_remarks():
    rows = [["Trial 7; dry"], [], *([None, *row] for row in TABLE), [], ["Source: a survey"]]
    rows[3] = [*rows[3], None, "mean", 2.5]
    table = read_table(saved(["A1:C1"], Data=rows))
    assert (table.names, table.columns.tolist()) == (("t", "y"), COLUMNS)
    assert [note[-6:] for note in table.notes] == ["row 8.", "row 4."]


def test_merged_cells_repeat_downwards():
    rows = [["run", "v", 'size\n(")'], [None, "m/s"], [5, 1.5, 1], [None, 2.5, 2], [6, 3.5, 3]]
    table = read_table(saved(["A1:A2", "C1:C2", "A3:A4"], Data=rows))
    assert table.names == ("run", "v", 'size (")')
    assert table["run"].tolist() == [5, 5, 6]


def test_the_choice_of_sheet():
    other = [["a", 2020], [1, 2], [3, 4]]
    sheets = {"Cover": [["Year", 2020], ["Version", 3]], "Old": other, "Data": TABLE, "1": other}
    table = read_table(saved(hidden=["Old"], **sheets))
    assert table.columns.tolist() == COLUMNS
    assert table.notes[0].startswith("Read the sheet 'Data'; --sheet")
    for sheet in ("old", 2, "2", "1"):
        assert read_table(saved(**sheets), sheet=sheet).exact == {"a": [1, 3], "2020": [2, 4]}
    with pytest.raises(ValueError, match="no sheet 'New'; the sheets are 'Cover'"):
        read_table(saved(**sheets), sheet="New")
    with pytest.raises(ValueError, match="not a workbook"):
        read_table(io.BytesIO(b"1,2"), sheet="Data")


def test_numbers_typed_as_text_do_not_change_the_others():
    table = read_table(saved(Data=[*TABLE, ["4,5", "1" * 30]]))
    assert table.columns[:, :3].tolist() == COLUMNS
    assert (table["t"][-1], table["y"][-1]) == (4.5, int("1" * 30))


def test_a_formula_gives_its_saved_value():
    file, computed = saved(Data=[*TABLE, [4, "=A5*2"]]), io.BytesIO()
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(computed, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>8</v>", source.read(name)))
    assert read_table(io.BytesIO(computed.getvalue()))["y"][-1] == 8


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (None, "the value is missing"),
        ("=A5*2", "the value is missing.*no saved value"),
        ("#DIV/0!", "'#DIV/0!' is not a number"),
        (datetime.date(2024, 3, 1), "'2024-03-01' is a date"),
    ],
)
def test_errors_name_the_place(cell, cause):
    with pytest.raises(ValueError, match=f"sheet 'Data', row 5, column 'y': {cause}"):
        read_table(saved(Data=[*TABLE, [4, cell], [5, 6]]))


def test_damaged_and_huge_workbooks_are_refused(monkeypatch):
    content = saved(Data=TABLE).getvalue()
    for damaged in (content[:-40], content[:200] + bytes(99) + content[299:], b"\xd0\xcf\x11\xe0"):
        with pytest.raises(ValueError, match="not a workbook that can be read"):
            read_table(io.BytesIO(damaged))
    for limit, unit in (("MAX_CELLS", "cells"), ("MAX_UNPACKED_BYTES", "bytes")):
        monkeypatch.setattr(workbook, limit, 7)
        with pytest.raises(ValueError, match=f"limit of 7 {unit}"):
            read_table(io.BytesIO(content))


def in_format(top, code):
    book, file = Workbook(), io.BytesIO()
    sheet = book.create_sheet("Data")
    for row in [[], *([None, *row] for row in [*top, [1, 0.07], [2, 0.405], [3, 1]])]:
        sheet.append(row)
    for cell in sheet["C"]:
        cell.number_format = code
    book.save(file)
    return read_table(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    ("top", "code", "values"),
    [
        ([["t", "h"], ["min", "%"]], "0%", [7, 40.5, 100]),
        ([["t", "h (%)"]], "0.000 %", [7, 40.5, 100]),
        ([["t", "h (%)"]], '0.0"%"', [0.07, 0.405, 1]),
        ([["t", "h"]], "0.00%", [0.07, 0.405, 1]),
    ],
)
def test_cells_shown_as_percentages_agree_with_their_unit(top, code, values):
    assert in_format(top, code).columns[1].tolist() == values


def test_percentages_whose_format_is_unknown_get_a_remark(monkeypatch):
    monkeypatch.setattr(workbook, "percent_cells", lambda *_: None)
    assert "shows 40% holds 0.4" in in_format([["t", "h (%)"]], "0%").notes[-1]
