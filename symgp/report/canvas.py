"""Figures that need no pyplot and leave matplotlib's settings alone."""

from __future__ import annotations

import io
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure

POINTS, FORMULA, FAINT = "#1f5fa8", "#d1541e", "#8a8a8a"
OUTLIERS = "#222222"
RIVALS = ("#2a9d6f", "#8e5bb5", "#b8960c")
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The options for any label that holds a user's name, which must not be read as LaTeX."""
BESIDE_A_POINT: dict[str, Any] = {"textcoords": "offset points", "fontsize": "x-small"}


class NotebookFigure(Figure):
    """A figure that shows itself in Jupyter even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    return NotebookFigure(figsize=(width, height), layout="constrained")


def legible(name: str, longest: int = 40) -> str:
    """The name on one line, cut short, with the code point of any character that fonts lack."""
    fonts = [
        font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
        for family in font_manager.FontProperties().get_family()
    ]
    shown = "".join(
        c if any(font.get_char_index(ord(c)) for font in fonts) else f"[U+{ord(c):04X}]"
        for c in " ".join(name.split())
    )
    return shown if len(shown) <= longest else shown[: longest - 1] + "…"
