"""A table of results, which is written as Markdown or as LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from symgp.report import tex

MISSING = "-"
_MARKDOWN_SPECIAL = re.compile(r"([\\|*_<`\[])")


@dataclass(frozen=True)
class ResultsTable:
    """Cells of text under a header. The first `labels` columns are set left, the others right.

    >>> print(ResultsTable("Times", ["Method", "s"], [["gp", "0.5"]]).markdown())
    ### Times
    <BLANKLINE>
    | Method | s |
    |:--|--:|
    | gp | 0.5 |
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1

    def markdown(self) -> str:
        rule = "|" + ":--|" * self.labels + "--:|" * (len(self.header) - self.labels)
        lines = [_markdown_row(self.header), rule, *map(_markdown_row, self.rows)]
        return "\n".join([f"### {self.title}", "", *lines])

    def latex(self) -> str:
        """A `table` environment for the booktabs package."""
        align = "l" * self.labels + "r" * (len(self.header) - self.labels)
        style = r"\small\setlength{\tabcolsep}{3.5pt}"
        return tex.table(self.header, self.rows, align=align, caption=self.title, style=style)


def _markdown_row(cells: Sequence[str]) -> str:
    escaped = (_MARKDOWN_SPECIAL.sub(r"\\\1", cell) for cell in cells)
    return f"| {' | '.join(escaped)} |"
