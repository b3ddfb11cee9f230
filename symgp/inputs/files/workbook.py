"""A sheet of a workbook as tab-separated text, in which each line is the row of that number."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from symgp.inputs.files.cells import decimal_mark, is_number
from symgp.inputs.files.percent_formats import percent_cells
from symgp.inputs.names import find_column
from symgp.inputs.validation import listed

MAX_UNPACKED_BYTES = 500_000_000
MAX_CELLS = 20_000_000
_ROWS_SEARCHED = 1000
_UNSAVED_FORMULA = re.compile(rb"</f>(?:<v ?/>|<v></v>|</c>)")

Grid = list[list[Any]]


@dataclass(frozen=True)
class Sheet:
    """One sheet of a workbook as `text`, with `notes` on how it was chosen.

    `decimal` is the mark that the text uses. `hint` may explain a missing value. If it
    `knows_formats`, a cell that shows a percentage is written as one.
    """

    name: str
    text: str
    decimal: str
    notes: list[str]
    hint: str
    knows_formats: bool


def read_sheet(content: bytes, wanted: str | int | None, decimal: str | None) -> Sheet:
    """The sheet of that name or number, from 1; or else the first visible one with a table."""
    try:
        content = _unpacked(content) if content.startswith(b"PK") else content
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        name, grid = _first_table(book) if wanted is None else _named(book, wanted)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"the file is not a workbook that can be read: {error}") from None
    typed = (
        (f"sheet {name!r}, row {number}", cell.strip())
        for number, row in enumerate(grid, 1)
        for cell in row
        if cell and isinstance(cell, str)
    )
    decimal = decimal or decimal_mark(typed, ".")
    percentages = percent_cells(content, name)
    for row, column in percentages or ():
        if row < len(grid) and column < len(grid[row]) and type(grid[row][column]) in (int, float):
            grid[row][column] = f"{Decimal(repr(grid[row][column])):%}".replace(".", decimal)
    text = "\n".join("\t".join([_as_text(cell, decimal) for cell in row]) for row in grid)
    others = [other for other in book.sheet_names if other != name]
    notes = [f"Read the sheet {name!r}; --sheet chooses among {listed(others)}."]
    hint = " (some formulas have no saved value; open the workbook and save it again)"
    return Sheet(
        name,
        text,
        decimal,
        notes if others and wanted is None else [],
        hint if _UNSAVED_FORMULA.search(content) else "",
        percentages is not None,
    )


def _unpacked(content: bytes) -> bytes:
    """The archive without compression, each part no longer than it claims to be."""
    plain = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(plain, "w") as copy:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(
                f"the workbook unpacks past the limit of {MAX_UNPACKED_BYTES:,} bytes; "
                "save the table as CSV"
            )
        for part in archive.infolist():
            with archive.open(part) as file:
                copy.writestr(part.filename, file.read(part.file_size))
    return plain.getvalue()


def _named(book: CalamineWorkbook, wanted: str | int) -> tuple[str, Grid]:
    """The sheet of that name, or else of that number."""
    names = book.sheet_names
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    name = None if wanted in names else by_number.get(str(wanted))
    name = name or find_column(str(wanted), names, "sheet")
    return name, _grid(book, name)


def _first_table(book: CalamineWorkbook) -> tuple[str, Grid]:
    """The first visible sheet with a table, or else the one with the most numbers.

    A cover sheet may hold a few numbers, but not two rows with two each.
    """
    fallback, most_numbers = None, -1
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            grid = _grid(book, sheet.name)
            counts = [sum(map(_is_numeric, row)) for row in grid[:_ROWS_SEARCHED]]
            if sum(count > 1 for count in counts) > 1:
                return sheet.name, grid
            if sum(counts) > most_numbers:
                fallback, most_numbers = (sheet.name, grid), sum(counts)
    if fallback is None:
        raise ValueError(
            f"no sheet is visible; choose from {listed(book.sheet_names)} with --sheet"
        )
    return fallback


def _is_numeric(cell: Any) -> bool:
    return type(cell) in (int, float) or (isinstance(cell, str) and is_number(cell.strip()))


def _grid(book: CalamineWorkbook, name: str) -> Grid:
    """The sheet's cells, row by row. Cells merged downwards all have the value that they show."""
    has_merges = True
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        sheet, has_merges = book.get_sheet_by_name(name, load_merged_cells=False), False
    if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
        raise ValueError(f"sheet {name!r} is past the limit of {MAX_CELLS:,} cells")
    grid: Grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if not has_merges:
        return grid
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in grid[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = grid[top][left]
    return grid


def _as_text(cell: Any, decimal: str) -> str:
    """The cell as a text file would hold it."""
    if type(cell) is float:
        return repr(cell).removesuffix(".0").replace(".", decimal)
    text = " ".join((cell.value if isinstance(cell, CellError) else str(cell)).split())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
