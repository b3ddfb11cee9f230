"""Shortening a formula's constants, for as long as its values barely move."""

from __future__ import annotations

import numpy as np
import sympy

from symgp.search.exactness.rounding import roundings
from symgp.semantics.dataset import Dataset
from symgp.semantics.safe_language import SafeLanguage

# Rounding changes no constant by more than this share of it, however little it matters.
MOST_MOVE = 0.03


def rounded_formula(
    formula: sympy.Expr,
    language: SafeLanguage,
    data: Dataset,
    precisions: np.ndarray,
    allowance: float,
) -> sympy.Expr:
    """The formula with short constants, whose values move by about `allowance` in chi-squared.

    `precisions` has the reciprocal of the variance of the formula's value on each row.
    """
    builder = language.builder
    node = builder.intern(formula)
    for shorter in roundings(node, data, precisions, allowance, MOST_MOVE, builder):
        if language.is_safe(shorter):
            return shorter.expr
    return formula
