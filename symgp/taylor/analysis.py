"""`analyze`: the shape of the function behind data, or of a formula."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from numbers import Integral
from typing import Any

import sympy

from symgp.algebra.interval_backends import backend_named
from symgp.algebra.intervals import Box, tight_bounds
from symgp.algebra.parsing import parse
from symgp.inputs.validation import checked_target, checked_weights, listed, named_columns
from symgp.process.turns import thread_safe
from symgp.semantics.dataset import Dataset
from symgp.taylor.assessment import Assessment
from symgp.taylor.coefficients import (
    MAX_LOW_ORDER,
    TaylorPolynomial,
    best_plain,
    low_order_test,
    taylor_polynomial,
)
from symgp.taylor.features import Features
from symgp.taylor.formula_features import FormulaFeatures
from symgp.taylor.report import Analysis
from symgp.taylor.separability import KINDS, Groups

_DEFAULT_ORDER, _MAX_ORDER = 6, 40
# Series and proofs take too long on a larger formula.
_MAX_NODES = 2000


@thread_safe
def analyze(
    X: Any,
    y: Any = None,
    *,
    domain: Mapping[Any, Any] | None = None,
    sample_weight: Any = None,
    order: int | None = None,
    intervals: str = "mpmath",
) -> Analysis:
    """The Taylor polynomial, bounds, separable groups, parity and monotonicity of a function.

    `analyze(X, y)` reads them from data, and says "unknown" where the data cannot tell:

    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    >>> found = analyze(X, X[:, 0] ** 3 / 3 + X[:, 1] ** 2)
    >>> found.polynomial, found.additive_groups
    (x0**3/3 + x1**2, [{'x0'}, {'x1'}])

    `analyze(expr, domain)` derives them for a SymPy expression or a formula as text. The domain
    maps each variable to `(low, high)`; without one they range over the reals. `order` is that of
    the series.

    >>> found = analyze("x*exp(-y**2)", {"x": (0, 2), "y": (-1, 1)}, order=3)
    >>> found.polynomial, found.parity["x"], found.monotonicity
    (-x*y**2 + x, 'odd', {'x': 'increasing', 'y': 'neither'})
    """
    backend_named(intervals)
    if isinstance(X, str | sympy.Expr):
        if sample_weight is not None or (y is not None and domain is not None):
            raise TypeError("a formula takes one domain, and no target or sample_weight")
        expr, box = _formula_and_box(X, y if domain is None else domain)
        return _of_formula(expr, box, order, intervals)
    if domain is not None or order is not None:
        raise TypeError("domain and order are for a formula; data sets its own range and order")
    names, columns = named_columns(X)
    rows = columns.shape[1]
    data = Dataset.of(names, columns, checked_target(y, rows), checked_weights(sample_weight, rows))
    return _of_data(data)


def _of_data(data: Dataset) -> Analysis:
    features = Features(data, thorough=True)
    is_polynomial = low_order_test(features.fits)
    return _assembled(
        data.names,
        taylor_polynomial(best_plain(features.fits), is_polynomial.value),
        is_polynomial,
        features.bounds,
        [features.groups(kind) for kind in KINDS],
        Assessment(features.irrelevant, features.confidence_in_absence),
        features.parity,
        features.monotonicity,
    )


def _of_formula(expr: sympy.Expr, box: Box, order: int | None, intervals: str) -> Analysis:
    degree = _degree(expr)
    if order is None:
        order = int(degree) if degree <= _MAX_ORDER else _DEFAULT_ORDER
    if not isinstance(order, Integral) or not 0 <= order <= _MAX_ORDER:
        raise ValueError(f"order must be an integer from 0 to {_MAX_ORDER}, not {order!r}")
    features = FormulaFeatures(expr, box, intervals)
    return _assembled(
        tuple(symbol.name for symbol in box),
        features.polynomial(int(order), is_whole=degree <= order),
        # Terms could cancel, so only a yes is proved.
        Assessment(True, 1.0) if degree <= MAX_LOW_ORDER else Assessment(False, 0.9),
        Assessment(tight_bounds(expr, box, intervals), 1.0),
        [features.groups(kind) for kind in KINDS],
        Assessment(tuple(i for i, symbol in enumerate(box) if not expr.has(symbol)), 1.0),
        [features.parity(symbol) for symbol in box],
        [features.monotonicity(symbol) for symbol in box],
    )


def _degree(expr: sympy.Expr) -> float:
    """The total degree as written; infinite if it is not a polynomial."""
    if expr.is_number or expr.is_Symbol:
        return int(expr.is_Symbol)
    if expr.is_Add or expr.is_Mul:
        degrees = [_degree(arg) for arg in expr.args]
        return max(degrees) if expr.is_Add else sum(degrees)
    is_whole_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    return _degree(expr.base) * float(expr.exp) if is_whole_power else math.inf


def _formula_and_box(formula: str | sympy.Expr, domain: Any) -> tuple[sympy.Expr, Box]:
    """Check the user's formula and domain, and give each of the formula's symbols its range."""
    if not isinstance(domain, Mapping | None):
        raise TypeError(f"the domain must map each variable to (low, high), not {domain!r:.60}")
    sides = {str(getattr(key, "name", key)): side for key, side in (domain or {}).items()}
    expr = (
        parse(formula, list(sides) or None, exact_decimals=True)
        if isinstance(formula, str)
        else formula
    )
    if len(list(islice(sympy.preorder_traversal(expr), _MAX_NODES + 1))) > _MAX_NODES:
        raise ValueError(f"the formula has more than {_MAX_NODES} nodes")
    if unknown := expr.atoms(sympy.core.function.AppliedUndef):
        raise ValueError(
            f"the formula has undefined functions: {listed(sorted(map(str, unknown)))}"
        )
    symbols = {symbol.name: symbol for symbol in sympy.ordered(expr.free_symbols)}
    if len(symbols) < len(expr.free_symbols):
        raise ValueError("two different symbols of the formula have the same name")
    if domain is None:
        sides = {name: _range_by_assumptions(symbol) for name, symbol in symbols.items()}
    if missing := [name for name in symbols if name not in sides]:
        raise ValueError(f"the domain gives no range for {listed(missing)}")
    return expr, {symbols.get(n, sympy.Symbol(n)): _checked_range(n, s) for n, s in sides.items()}


def _range_by_assumptions(symbol: sympy.Symbol) -> tuple[float, float]:
    return 0.0 if symbol.is_nonnegative else -math.inf, 0.0 if symbol.is_nonpositive else math.inf


def _checked_range(name: str, side: Any) -> tuple[float, float]:
    try:
        low, high = map(float, side.args[:2] if isinstance(side, sympy.Interval) else side)
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high:
        raise ValueError(f"the range of {name!r} must be (low, high) with low < high, not {side!r}")
    return low, high


def _assembled(
    names: tuple[str, ...],
    polynomial: TaylorPolynomial | None,
    is_polynomial: Assessment[Any],
    bounds: Assessment[tuple[float, float]],
    groups: Sequence[Assessment[Groups]],
    irrelevant: Assessment[tuple[int, ...]],
    parity: Sequence[Assessment[str]],
    monotonicity: Sequence[Assessment[str]],
) -> Analysis:
    """Turn features by the columns' positions into an analysis by their names."""
    values: dict[str, Any] = {"is_polynomial": is_polynomial.value, "bounds": bounds.value}
    confidence: dict[str, Any] = {
        "is_polynomial": is_polynomial.confidence,
        "bounds": bounds.confidence,
        "irrelevant": irrelevant.confidence,
    }
    for kind, found in zip(KINDS, groups, strict=True):
        values[f"{kind}_groups"] = [{names[axis] for axis in group} for group in found.value]
        confidence[f"{kind}_groups"] = found.confidence
    for feature, assessments in {"parity": parity, "monotonicity": monotonicity}.items():
        by_name = dict(zip(names, assessments, strict=True))
        values[feature] = {name: assessment.value for name, assessment in by_name.items()}
        confidence[feature] = {name: assessment.confidence for name, assessment in by_name.items()}
    return Analysis(
        names,
        polynomial.expression if polynomial else None,
        {symbol.name: value for symbol, value in polynomial.centre.items()} if polynomial else {},
        polynomial.order if polynomial else 0,
        polynomial.unexplained if polynomial else None,
        irrelevant={names[axis] for axis in irrelevant.value},
        confidence=confidence,
        **values,
    )
