"""A formula with its constants set free, for asking whether it has the true form."""

import itertools
from collections.abc import Iterator

import numpy as np
import sympy
from scipy.optimize import least_squares

from symgp.experiments.numerics import Array, column_symbols, numpy_function, to_double

COMPLEX_STEP = 1e-30  # f(c + ih) has the imaginary part h*f'(c), to all digits if h is tiny
MAX_STEPS = 60
ROUNDS = 3  # each starts from the last one's result, which removes the bias of the ridge
RIDGE = 1e-9  # the weight of a step's length among the residuals
MAX_CANCELLING_TERMS = 3
LARGEST_ROOT = 4  # an exact exponent with a denominator up to this is part of the form


class Skeleton:
    """A formula in which each constant is a parameter.

    Every term, every function's argument and the whole have a coefficient, written or not, since
    1 is a value like any other. Whole exponents and exact halves, thirds and quarters are part of
    the form and stay fixed.

    >>> x0 = sympy.Symbol("x0")
    >>> Skeleton(3 * sympy.sin(x0 + 2), columns=1).template
    c0*sin(c1 + c2*x0)
    """

    def __init__(self, formula: sympy.Expr, columns: int) -> None:
        self._values: list[float] = []
        self._sums: list[list[int]] = []
        self.offsets: list[int] = []
        self.exponents: list[int] = []
        self.template = self._free_sum(formula)
        self.start = np.array(self._values)
        self.arguments = [*column_symbols(columns), *sympy.symbols(f"c:{len(self.start)}")]
        self._function = numpy_function(self.template, self.arguments)

    def __call__(self, X: Array, constants: np.ndarray) -> Array:
        return self._function(*X.T, *constants) + np.zeros(len(X))

    def refit(self, X: Array, y: Array, scale: Array) -> Array:
        """The constants nearest the start that minimise the sum of ((f - y) / scale)**2."""
        usable = np.isfinite(self(X, self.start))
        X, y, scale = X[usable], y[usable], scale[usable]
        constants = self.start
        with np.errstate(all="ignore"):
            for _ in range(ROUNDS):
                constants = self._fit_near(constants, X, y, scale)
        return constants

    def _fit_near(self, centre: Array, X: Array, y: Array, scale: Array) -> Array:
        """Least squares with a faint ridge about `centre`, or a and b would wander in a/(b*x)."""
        size = np.where(self.start == 0, 1.0, np.abs(self.start))  # may be 1e-34 or 1e17
        identity = np.eye(len(centre))

        def jacobian(constants: Array) -> Array:
            stepped = constants[:, None] + 1j * COMPLEX_STEP * size * identity
            changes = self(X, stepped[:, :, None]).imag.T / COMPLEX_STEP / size / scale[:, None]
            return np.nan_to_num(changes, nan=0.0, posinf=0.0, neginf=0.0)

        # A unit step of any constant changes the residuals equally, unless it hardly affects them.
        reach = size.copy()
        reach[self.offsets] = np.maximum(size[self.offsets], 1.0)
        unit = np.minimum(1 / np.linalg.norm(jacobian(centre), axis=0), reach)
        fit = least_squares(
            lambda step: np.append((self(X, centre + step * unit) - y) / scale, RIDGE * step),
            np.zeros(len(centre)),
            lambda step: np.vstack([jacobian(centre + step * unit) * unit, RIDGE * identity]),
            xtol=1e-15,
            ftol=1e-6,
            gtol=None,
            max_nfev=MAX_STEPS,
        )
        return centre + fit.x * unit

    def removals(self) -> Iterator[list[int]]:
        """Groups of parameters that, set to zero, take out a part other than an offset."""
        yield from ([index] for index in range(len(self.start)) if index not in self.offsets)
        for terms, count in itertools.product(self._sums, range(2, MAX_CANCELLING_TERMS + 1)):
            yield from map(list, itertools.combinations(terms, count))

    def _parameter(self, value: sympy.Expr) -> sympy.Symbol:
        """A new parameter that starts at this value."""
        self._values.append(float(to_double(value)))
        return sympy.Symbol(f"c{len(self._values) - 1}")

    def _free_sum(self, formula: sympy.Expr) -> sympy.Expr:
        """The formula as a sum, with a parameter for its offset and for each coefficient."""
        offset, rest = formula.as_independent(*formula.free_symbols, as_Add=True)
        if formula.is_number:
            offset, rest = formula, sympy.S.Zero
        terms, coefficients = [], []
        if offset != 0 or rest == 0:
            self.offsets.append(len(self._values))
            terms.append(self._parameter(offset))
        for term in sympy.Add.make_args(rest) if rest != 0 else ():
            factors = sympy.Mul.make_args(term)
            coefficients.append(len(self._values))
            coefficient = self._parameter(sympy.Mul(*(f for f in factors if f.is_number)))
            terms.append(
                sympy.Mul(coefficient, *(self._free(f) for f in factors if not f.is_number))
            )
        self._sums.append(coefficients)
        return sympy.Add(*terms)

    def _free(self, factor: sympy.Expr) -> sympy.Expr:
        """A factor of a term, with parameters for the constants inside it."""
        if factor.is_Symbol:
            return factor
        if factor.is_Add:
            return self._free_sum(factor)
        if not (factor.is_Pow and factor.exp.is_number):
            return factor.func(*map(self._free_sum, factor.args))
        base = factor.base if factor.base.is_Symbol else self._free_sum(factor.base)
        if factor.exp.is_Rational and factor.exp.q <= LARGEST_ROOT:
            return base**factor.exp
        self.exponents.append(len(self._values))
        return base ** self._parameter(factor.exp)
