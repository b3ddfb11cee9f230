"""The expression tree, with each node coloured by its impact."""

from __future__ import annotations

import math

import sympy
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm

from symgp.algebra.sites import Path
from symgp.report.canvas import AS_TEXT, FAINT, legible
from symgp.report.impact import impact
from symgp.semantics.dataset import Dataset

MAX_NODES = 500
_SIGNS = {"Add": "+", "Mul": "\N{MULTIPLICATION SIGN}", "Pow": "^", "Pi": "π", "Exp1": "e"}
_BRANCHES = {"ExprCondPair": "if", "BooleanTrue": "else"}
_DECADES_SHOWN = 8
_LEAST_SCALE = (0.3, 3.0)  # The colours span at least a decade about the root's impact of 1.
_DARK_SHARE = 0.6  # This part of the colour scale needs white text.
_LEAST_INCHES, _COLOUR_BAR_INCHES = 2.0, 1.1
_LONGEST_NAME, _LARGEST_EXACT = 18, 10**6
_INCHES_PER_CHARACTER, _INCHES_PER_LEVEL, _PADDING = 0.085, 0.55, 3


class TreeDrawing:
    """A formula's tree, laid out for drawing, with the impact of each node on the data.

    Leaves stand side by side, each as wide as its label, and a parent above its children.
    """

    def __init__(self, expr: sympy.Expr, data: Dataset | None) -> None:
        if sum(1 for _ in sympy.preorder_traversal(expr)) > MAX_NODES:
            raise ValueError(f"the formula is past the limit of {MAX_NODES} nodes for a drawing")
        sites = impact(expr, dict(zip(data.names, data.columns, strict=True))) if data else []
        self.impacts = {site.path: site.impact for site in sites}
        self.labels: dict[Path, str] = {}
        self.places: dict[Path, float] = {}
        self._width = self._lay_out(expr, (), 0.0)
        self._depth = max(map(len, self.places))

    @property
    def inches(self) -> tuple[float, float]:
        width = max(self._width * _INCHES_PER_CHARACTER, _LEAST_INCHES) + _COLOUR_BAR_INCHES
        return width, max((self._depth + 1) * _INCHES_PER_LEVEL, _LEAST_INCHES)

    def _lay_out(self, node: sympy.Basic, path: Path, left: float) -> float:
        """Place a subtree from `left` on, and return where it ends."""
        self.labels[path] = _label(node)
        right = left
        for index, arg in enumerate(node.args):
            right = self._lay_out(arg, (*path, index), right)
        right = max(right, left + len(self.labels[path]) + _PADDING)
        ends = [self.places[(*path, i)] for i in range(len(node.args))] or [left, right]
        self.places[path] = (ends[0] + ends[-1]) / 2
        return right

    def draw(self, ax: Axes) -> None:
        known = [value for value in self.impacts.values() if 0 < value < math.inf]
        high = max([*known, *_LEAST_SCALE])
        low = max(min([*known, *_LEAST_SCALE]), high / 10**_DECADES_SHOWN)
        scale = ScalarMappable(LogNorm(low, high), colormaps["viridis"])
        points = {path: (x, -len(path)) for path, x in self.places.items()}
        edges = [(points[path[:-1]], point) for path, point in points.items() if path]
        ax.add_collection(LineCollection(edges, colors=FAINT, linewidths=0.8))
        for path, point in points.items():
            value = self.impacts.get(path, math.nan)
            share = math.log(min(max(value, low), high) / low) / math.log(high / low)
            fill = "#dddddd" if math.isnan(value) else scale.cmap(share)
            ax.text(
                *point,
                self.labels[path],
                ha="center",
                va="center",
                fontsize=9,
                color="white" if share < _DARK_SHARE else "black",
                bbox={"boxstyle": "round,pad=0.35", "facecolor": fill, "linewidth": 0},
                **AS_TEXT,
            )
        ax.set(xlim=(0, self._width), ylim=(-self._depth - 0.5, 0.5))
        ax.set_axis_off()
        if self.impacts:
            bar = ax.figure.colorbar(scale, ax=ax, label="impact", fraction=0.08, aspect=25)
            bar.minorticks_off()


def _label(node: sympy.Basic) -> str:
    name = type(node).__name__
    if node.is_Symbol:
        return legible(node.name, _LONGEST_NAME)
    if node.is_Number:
        is_short = node.is_Rational and max(abs(node.p), node.q) < _LARGEST_EXACT
        return (str(node) if is_short else f"{float(node):.4g}").replace("-", "\N{MINUS SIGN}")
    if node.is_Relational:
        return node.rel_op
    return _SIGNS.get(name) or _BRANCHES.get(name, name.lower())
