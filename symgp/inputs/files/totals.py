"""Rows that sum up a table, such as a last one labelled Total, and are no measurements."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symgp.inputs.files.cells import is_value, split
from symgp.inputs.files.lines import Line
from symgp.inputs.files.table_layout import TableLayout

# These are the labels that spreadsheets and their users write, in the commonest languages.
_SUMMARY = re.compile(
    r"(?:grand |overall |sub-?)?(?:totals?|sum|mean|average|avg|median|totale|totaal|totalt|summe"
    r"|summa|suma|soma|somme|gesamt|insgesamt|gesamtergebnis|mittelwert|moyenne|promedio|celkem"
    r"|celkom|spolu|razem|összesen|итого|всего|合计|总计|合計|平均)(?: \(.*\))?\W*",
    re.I,
)
# These may be a name or a state, so they count only below one of those.
_STATISTIC = re.compile(r"(?:min|max)(?:imum)?|s\.?d|se|sem|std\.? ?(?:dev)?|stdev|count|n", re.I)
_MOST_SUMMARY_ROWS = 10
_ROUNDING = 1e-9
# A sum of fewer rows, or in fewer columns, is often met by chance, as in 1, 2, 3.
_FEWEST_SUMMED_ROWS, _FEWEST_SUMMED_COLUMNS = 4, 2


def without_summary(layout: TableLayout) -> TableLayout:
    """The layout without any last rows that are labelled as totals or statistics, and a note."""
    rows, cut = layout.rows, None
    for index in range(len(rows) - 1, max(len(rows) - _MOST_SUMMARY_ROWS, 1) - 1, -1):
        words = [cell for cell in split(rows[index].text, layout.separator) if not is_value(cell)]
        if label := next(filter(_SUMMARY.fullmatch, words), None):
            cut = index, label
        elif not any(map(_STATISTIC.fullmatch, words)):
            break
    if cut is None:
        return layout
    index, label = cut
    # A label that other rows have too names a group of measurements, or `check_sums` refuses it.
    alike = (row for row in rows[:index] if label in row.text)
    if any(label in split(row.text, layout.separator) for row in alike):
        return layout
    note = (
        f"Skipped {len(rows) - index} row(s) that sum up the table, "
        f"from line {rows[index].number}, which is labelled {label!r}."
    )
    return replace(layout, rows=rows[:index], notes=[*layout.notes, note])


def check_sums(values: np.ndarray, rows: Sequence[Line], has_labels: bool) -> list[str]:
    """Refuse a total among the rows, and give a note if the last row may be one without a label.

    `values` has shape (columns, rows). `has_labels` says that some column was not read.
    """
    labelled = (
        [i for i, row in enumerate(rows) if "total" in row.text.lower()] if has_labels else []
    )
    with np.errstate(all="ignore"):
        whole = values.sum(axis=1)
        for above, index in zip([-1, *labelled], labelled, strict=False):
            own, group = values[:, index], values[:, above + 1 : index]
            is_subtotal = group.shape[1] > 1 and _equal(own, group.sum(axis=1)).any()
            if is_subtotal or _equal(own, whole - own).any():
                raise ValueError(
                    f"line {rows[index].number} is a total of other rows; "
                    "delete such lines, or start them with # and a space"
                )
        is_sum = _equal(values[:, -1], whole - values[:, -1])
    if len(rows) > _FEWEST_SUMMED_ROWS and len(values) >= _FEWEST_SUMMED_COLUMNS and is_sum.all():
        return [
            f"The last row, at line {rows[-1].number}, is the sum of the others; "
            "it was read as data, so delete it if it is a total."
        ]
    return []


def _equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether each pair agrees to rounding. Zeros show nothing."""
    return np.abs(first - second) < _ROUNDING * np.abs(first)
