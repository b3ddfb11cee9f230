"""Which cells of an .xlsx sheet show a percentage, for which the file stores a hundredth of it."""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
from xml.etree import ElementTree

# These are the standard's numbers for the formats 0% and 0.00%.
_BUILT_IN = ("9", "10")
# A sign that is quoted, escaped or only spaced for scales nothing.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_STYLES, _BOOK, _LINKS = "xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


def percent_cells(content: bytes, sheet: str) -> set[tuple[int, int]] | None:
    """The row and column, from 0, of each such cell; None for another kind of workbook."""
    if not content.startswith(b"PK"):
        return None
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if _BOOK not in archive.namelist():
            return None
        try:
            styles = _percent_styles(archive) if _STYLES in archive.namelist() else set()
            return _cells_in(archive.read(_part_of(archive, sheet)), styles) if styles else set()
        except (ElementTree.ParseError, KeyError, ValueError):
            return None


def _percent_styles(archive: zipfile.ZipFile) -> set[str]:
    root = ElementTree.fromstring(archive.read(_STYLES))
    codes = dict.fromkeys(_BUILT_IN, "%")
    for each in root.iterfind("{*}numFmts/{*}numFmt"):
        codes[each.attrib["numFmtId"]] = _LITERAL.sub("", each.attrib["formatCode"])
    styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    return {str(place) for place, xf in styles if "%" in codes.get(xf.get("numFmtId", ""), "")}


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    """The path of a sheet within the archive."""
    sheets = ElementTree.fromstring(archive.read(_BOOK)).iterfind("{*}sheets/{*}sheet")
    keys = {s.get("name"): key for s in sheets for name, key in s.items() if name.endswith("}id")}
    links = {link.get("Id"): link for link in ElementTree.fromstring(archive.read(_LINKS))}
    return posixpath.normpath(posixpath.join("/xl", links[keys[sheet]].attrib["Target"]))[1:]


def _cells_in(part: bytes, styles: set[str]) -> set[tuple[int, int]]:
    found, row = set(), 0
    for _, element in ElementTree.iterparse(io.BytesIO(part)):
        if element.tag.endswith("}row"):
            # A row or a cell that does not give its place follows the one before it.
            row, column = int(element.get("r", row + 1)), 0
            for cell in element:
                column = _column_number(cell.get("r", "")) or column + 1
                if cell.get("s", "0") in styles:
                    found.add((row - 1, column - 1))
            element.clear()
    return found


def _column_number(reference: str) -> int:
    """The column of a reference such as AB7, from 1."""
    letters = reversed(reference.rstrip("0123456789"))
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters))
