"""Measuring a column from the middle of its rows while a formula's parameters are sought.

In calendar years, a change of k in 1/(1 + b*exp(-k*x)) must be met by many decades of b, and one of
T in sin(x/T + p) by many turns of p. No descent can follow so curved a valley. With x - 1990 in
place of x the valley is straight, and b or p takes up the difference afterwards.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import sympy

from symgp.fitting.parameters import Parametric
from symgp.semantics.dataset import DISTANT_ORIGIN
from symgp.semantics.values import evaluate


class Centred:
    """A centred `model` has the same curves as the original, with some parameters redefined.

    Only those at the `movable` positions may be.
    """

    def __init__(self, original: Parametric, movable: Collection[int]) -> None:
        expr, data = original.expr, original.data
        unbounded = {
            original.parameters[i] for i in movable if i not in original.constraints.bounds
        }
        self._restorers: list[tuple[sympy.Symbol, sympy.Expr]] = []
        for column, values in zip(data.symbols, data.columns, strict=True):
            middle = (values.min() + values.max()) / 2
            if abs(middle) > DISTANT_ORIGIN * np.ptp(values) > 0:
                for part in sympy.ordered(expr.atoms(sympy.Add, sympy.Mul)):
                    elsewhere = expr.xreplace({part: sympy.Dummy()}).free_symbols
                    own = (unbounded & part.free_symbols) - elsewhere
                    expr = expr.xreplace({part: self._shifted(part, own, column, middle, original)})
        self.model = original
        if self._restorers:
            parts = original.parameters, data, original.meter, original.constraints
            self.model = Parametric(expr, *parts)

    def restored(self, points: np.ndarray) -> np.ndarray:
        """The original model's points for the centred one's."""
        points, parameters = points.copy(), self.model.parameters
        for parameter, value in reversed(self._restorers):
            names = [each.name for each in parameters]
            points[:, parameters.index(parameter)] = evaluate(value, names, points.T)
        return points

    def _shifted(
        self,
        part: sympy.Expr,
        own: set[sympy.Symbol],
        column: sympy.Symbol,
        middle: float,
        original: Parametric,
    ) -> sympy.Expr:
        """The part about the middle, if it is p + k*x or p*exp(k*x) with a p of its `own`."""
        line = part
        if part.is_Mul:
            line = sympy.Add(*(arg.args[0] for arg in part.args if isinstance(arg, sympy.exp)))
        terms = [term for term in sympy.Add.make_args(line) if term.has(column)]
        slope = sympy.Add(*(term / column for term in terms))
        if not slope.free_symbols or not slope.free_symbols <= set(original.parameters):
            return part
        origin = sympy.Rational(middle)
        for arg in part.args:
            factor, parameter = arg.as_coeff_Mul()
            if parameter in own and part.count(parameter) == 1:
                offset = slope * origin
                value = (
                    parameter * sympy.exp(-offset) if part.is_Mul else parameter - offset / factor
                )
                self._restorers.append((parameter, value))
                # A float would be multiplied out of an exponential, and overflow.
                moved = {term: term / column * (column - origin) for term in terms}
                if part.is_Add:
                    return part.xreplace(moved)
                growths = (arg for arg in part.args if isinstance(arg, sympy.exp))
                return part.xreplace({each: each.xreplace(moved) for each in growths})
        return part
