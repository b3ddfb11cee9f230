"""`impact`: a table of how strongly each subexpression bears on a formula's output."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.algebra.sites import Path
from symgp.inputs.validation import named_columns
from symgp.process.turns import thread_safe
from symgp.semantics.impact import backpropagate
from symgp.semantics.values import values_by_name


@thread_safe
@dataclass(frozen=True, eq=False)
class Site:
    """A subexpression, its path through `args`, and what it does on each row.

    `per_row` is the derivative of the whole expression with respect to this subexpression's
    output, and `outputs` is that output. Both are NaN on rows where they do not exist.
    """

    expression: sympy.Expr
    path: Path
    per_row: np.ndarray = field(repr=False)
    outputs: np.ndarray = field(repr=False)

    @property
    def impact(self) -> float:
        """The magnitude of the mean, as Majeed, Wali and Beg (2021) define it."""
        return abs(float(self.per_row.mean()))

    @property
    def mean_magnitude(self) -> float:
        """The mean of the magnitude, in which rows of opposite sign do not cancel."""
        return float(np.abs(self.per_row).mean())


@thread_safe
def impact(expr: sympy.Expr, data: Any) -> list[Site]:
    """The sites of an expression in preorder, on a mapping or frame of columns by name.

    >>> x, y = sympy.symbols("x y")
    >>> for site in impact(x * y + 1, {"x": [1, 2, 3], "y": [-4, 0, 1]}):
    ...     print(site.path, site.expression, site.impact)
    () x*y + 1 1.0
    (0,) 1 1.0
    (1,) x*y 1.0
    (1, 0) x 1.0
    (1, 1) y 2.0
    """
    if not isinstance(expr, sympy.Expr):
        raise TypeError(f"expected a SymPy expression, not {expr!r}; symgp.parse reads text")
    values = values_by_name(expr, *named_columns(data))
    root = InternTable().intern(expr)
    with np.errstate(all="ignore"):
        defined = np.where(np.isnan(values.vector(root)), np.nan, 1.0)
        return [
            Site(node.expr, path, per_row * defined, values.vector(node).copy())
            for path, node, per_row in backpropagate(root, values)
        ]
