"""The judge decides whether a formula is the true one: by form, exactly, and as SRBench does.

It uses SciPy and mpmath, and none of the search's code for evaluating or fitting, so that a fault
in the search cannot hide itself. Its tolerances are part of the benchmarks' protocol.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import mpmath
import numpy as np
import sympy

from symgp.algebra.parsing import ParseLimits, parse
from symgp.experiments.methods import formula_text
from symgp.experiments.numerics import Array, column_symbols, count_nodes, evaluate, inert
from symgp.experiments.problems import Problem, Variable
from symgp.experiments.refit import LARGEST_ROOT, Skeleton
from symgp.process.settings import mpmath_digits
from symgp.process.turns import thread_safe

FORM_TOLERANCE = 1e-9
EXACT_TOLERANCE = 1e-30
MAX_ERROR_BEFORE_REFIT = 0.2
NEGLIGIBLE = 1e-4  # a smaller change of the output or of an exponent does not matter
MAX_DRIFT = 100.0  # a constant that the refit changes by this factor has run away
ROWS = 150  # for the refit, and again for each of the two fresh sets
EXACT_ROWS = 12  # for the tests in mpmath, which is slow
DIGITS = 120  # far above 30, as terms may cancel
JUDGE_SEED = 2**40  # beyond any seed of a run
LIMITS = ParseLimits(length=100_000, depth=100)  # other programs' answers can be long

# An answer may have this many nodes for each of the truth's, and a few more.
_NODES_FACTOR, _SPARE_NODES = 3, 12
_LOG_WIDENING = 3  # the factor by which a log-uniform range grows at each end
_NEAR_ZERO = 1e-3  # below this share of the truth's median size, errors are no longer relative
_SOUND_ROW = 1e-3 * FORM_TOLERANCE  # doubles must hold the truth this well on a row that is used
_FEWEST_KEPT = 0.2  # but this share of the rows is always used
_HOPELESS = 1e3 * FORM_TOLERANCE  # a median error that rounding cannot explain
_VANISHED = 100 * FORM_TOLERANCE  # a part with a smaller effect is no longer there
_EFFECT_QUANTILE = 0.9  # a part's effect is its change of the output, less the most extreme rows
_EXPONENT_TOLERANCE = 1e-6  # a refitted exponent this close to a simple fraction is that fraction


@dataclass(frozen=True)
class Verdict:
    """The three rules' answers, and why the form is not the true one."""

    form: bool = False
    exact: bool = False
    srbench: bool = False
    reason: str = ""


def most_nodes(truth: sympy.Expr) -> int:
    """The size of the largest answer that may count as this formula."""
    return _NODES_FACTOR * count_nodes(truth) + _SPARE_NODES


@thread_safe
def read_answer(text: str, columns: int, exact_decimals: bool = False) -> sympy.Expr:
    """Parse a method's formula over x0, x1, ...."""
    names = [symbol.name for symbol in column_symbols(columns)]
    return inert(parse(text, names=names, exact_decimals=exact_decimals, limits=LIMITS))


@thread_safe
def judge(problem: Problem, answer: sympy.Expr | str) -> Verdict:
    """Compare an answer, as printed, with the problem's formula.

    Form: after a refit of its constants on clean data it agrees to 1e-9 on fresh points, also
    beyond the training range, and it has at most 3 times the truth's nodes plus 12. It fails if the
    refit removed a term that mattered (an offset aside) or rounded an exponent, or if its median
    relative error was over 20% before.

    Exact: it equals the truth to 30 digits.

    SRBench: with constants rounded to 3 decimals, its difference from the truth or its ratio to it
    is constant.

    >>> x0 = sympy.Symbol("x0")
    >>> circle = Problem("circle", sympy.pi * x0**2, (Variable("r", 1, 5),))
    >>> judge(circle, "3.14*x0**2")
    Verdict(form=True, exact=False, srbench=True, reason='')
    >>> judge(circle, "3.14*x0**2.01").reason
    'the refit rounded an exponent'
    """
    text = answer if isinstance(answer, str) else formula_text(answer)
    try:
        formula = read_answer(text, len(problem.variables))
        printed = read_answer(text, len(problem.variables), exact_decimals=True)
    except ValueError as error:
        return Verdict(reason=f"unreadable: {error}")
    with mpmath_digits(DIGITS):
        points = _CleanRows(problem)
        errors = _relative_errors(evaluate(formula, points.X), points.y)
        median_error = np.quantile(errors[points.training], 0.5, method="higher")
        suspects = np.vstack([points.X[:EXACT_ROWS], points.X[np.argsort(errors)[-EXACT_ROWS:]]])
        close = bool(median_error <= MAX_ERROR_BEFORE_REFIT)
        exact = close and _is_exact(printed, problem, points.truth, suspects)
        if count_nodes(formula) > most_nodes(problem.formula):
            reason = "too large"
        elif not close:
            reason = "over 20% off before the refit"
        else:
            reason = "" if exact else _form_fault(_whole_exponents(formula), problem, points)
        srbench = exact or _passes_srbench(formula, problem, points)
    return Verdict(not reason, exact, srbench, reason)


def _precise(formula: sympy.Expr, arguments: list[sympy.Symbol]) -> Callable[..., mpmath.mpf]:
    """The formula as a function of mpmath numbers, which is NaN where the value is not real."""
    function = sympy.lambdify(arguments, formula, "mpmath", docstring_limit=0)

    def value(*row: float) -> mpmath.mpf:
        try:
            result = mpmath.mpmathify(function(*map(mpmath.mpf, row)))
        except (ArithmeticError, ValueError, TypeError):
            return mpmath.nan
        return result if isinstance(result, mpmath.mpf) else mpmath.nan

    return value


def _widened(variable: Variable) -> Variable:
    """The variable with half its width added on each side, or a factor on a log scale.

    A range that has one sign keeps it.
    """
    low, high = variable.low, variable.high
    if "log" in variable.flags:
        wider_low = low if "int" in variable.flags else low / _LOG_WIDENING
        return replace(variable, low=wider_low, high=high * _LOG_WIDENING)
    margin = (high - low) / 2
    return replace(
        variable,
        low=max(low - margin, low / 2) if low >= 0 else low - margin,
        high=min(high + margin, high / 2) if high <= 0 else high + margin,
    )


class _CleanRows:
    """The rows on which an answer is judged, with the truth's values and no noise.

    The `training` rows, for the refit, are followed by fresh ones and by some from a wider box.
    """

    def __init__(self, problem: Problem) -> None:
        self.truth = _precise(problem.formula, list(problem.symbols))
        clean = replace(problem, rows=ROWS, sampling="uniform", noise=0.0, outliers=0.0)
        wide = replace(clean, variables=tuple(map(_widened, problem.variables)))
        parts = [self._draw(p, JUDGE_SEED + i) for i, p in enumerate((clean, clean, wide))]
        self.X, self.y = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        self.training = slice(len(parts[0][0]))
        # Errors are relative, except close to a zero of the truth.
        self.scale = np.abs(self.y) + _NEAR_ZERO * np.median(np.abs(parts[0][1]))

    def _draw(self, problem: Problem, seed: int) -> tuple[Array, Array]:
        X, rounded = problem.sample(seed)
        y = np.array([float(self.truth(*row)) for row in X])
        # Where doubles cannot hold even the truth to the tolerance, they cannot hold an answer.
        errors = _relative_errors(rounded, y)
        least_allowed = np.quantile(errors, _FEWEST_KEPT, method="lower")
        kept = np.isfinite(errors) & (errors <= max(_SOUND_ROW, least_allowed))
        return X[kept], y[kept]

    def distance(self, first: Array, second: Array) -> Array:
        """The difference on each row over its `scale`, or infinity where that is undefined."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.abs(first - second) / self.scale, nan=np.inf, posinf=np.inf)


def _relative_errors(values: Array, truth: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.abs(values / truth - 1), nan=np.inf, posinf=np.inf)


def _is_exact(printed: sympy.Expr, problem: Problem, truth: Callable, rows: Array) -> bool:
    answer = _precise(printed, list(problem.symbols))
    return all(abs(answer(*row) / truth(*row) - 1) < EXACT_TOLERANCE for row in rows)


def _whole_exponents(formula: sympy.Expr) -> sympy.Expr:
    """Read x**2.0 as x**2, which a negative x allows."""
    return formula.replace(
        lambda part: part.is_Pow and part.exp.is_Float and float(part.exp).is_integer(),
        lambda power: power.base ** int(power.exp),
    )


def _form_fault(formula: sympy.Expr, problem: Problem, points: _CleanRows) -> str:
    """Why the formula, already small and close enough, does not have the true form, if so."""
    skeleton = Skeleton(formula, len(problem.variables))
    X, training, start = points.X, points.training, skeleton.start
    if _agrees(skeleton, start, points):
        return ""
    fitted = skeleton.refit(X[training], points.y[training], points.scale[training])
    if not _agrees(skeleton, fitted, points):
        return "differs after the refit"

    true_exponents = [p.exp for p in problem.formula.atoms(sympy.Pow) if p.exp.is_number]
    for index in skeleton.exponents:
        simple = Fraction(fitted[index]).limit_denominator(LARGEST_ROOT)
        is_simple = abs(fitted[index] - simple) < _EXPONENT_TOLERANCE
        rounded = is_simple and abs(start[index] - simple) > NEGLIGIBLE
        # 1.25 is a value like any other, unless the truth has it as a root.
        if rounded and (simple.denominator <= 2 or sympy.Rational(simple) in true_exponents):
            return "the refit rounded an exponent"

    def effect(constants: Array, zeroed: list[int]) -> float:
        without = constants.copy()
        without[zeroed] = 0
        change = points.distance(skeleton(X, constants), skeleton(X, without))[training]
        return float(np.quantile(change, _EFFECT_QUANTILE, method="lower"))

    for group in skeleton.removals():
        if effect(start, group) <= NEGLIGIBLE:
            continue
        if effect(fitted, group) < _VANISHED:
            return "the refit removed a term that mattered"
        # As c grows, c*sin(x/c) loses its cubic term though no coefficient becomes zero.
        if len(group) == 1 and not 1 / MAX_DRIFT < abs(fitted / start)[group[0]] < MAX_DRIFT:
            return "the refit removed a term that mattered, by a constant that ran away"
    return ""


def _agrees(skeleton: Skeleton, constants: Array, points: _CleanRows) -> bool:
    """Whether the skeleton with these constants is within the tolerance on every row."""
    errors = points.distance(skeleton(points.X, constants), points.y)
    if np.median(errors) > _HOPELESS:
        return False
    # The answer may cancel or overflow in doubles where the truth does not.
    precise = _precise(skeleton.template, skeleton.arguments)
    return all(
        abs(precise(*points.X[i], *constants) - points.y[i]) <= FORM_TOLERANCE * points.scale[i]
        for i in np.flatnonzero(errors > FORM_TOLERANCE)
    )


def _rounded(formula: sympy.Expr, fractions_too: bool) -> sympy.Expr:
    """The formula with its constants rounded to 3 decimals and written as exact fractions."""
    if fractions_too:
        formula = sympy.nfloat(formula, 17)
    return formula.xreplace(
        {f: sympy.Rational(f"{float(f):.3f}") for f in formula.atoms(sympy.Float)}
    )


def _passes_srbench(formula: sympy.Expr, problem: Problem, points: _CleanRows) -> bool:
    """Whether the rounded formula differs from the truth by a constant term or factor.

    Constancy is tested to 30 digits at points, which stands for a simplifier that never fails.

    The truth is taken as it is and also rounded, so that 0.333 meets 1/3 and 3.142 meets pi.
    """
    rows = points.X[:EXACT_ROWS]
    pairs = [
        (_rounded(formula, False), problem.formula),
        (_rounded(formula, True), _rounded(problem.formula, True)),
    ]
    for pair in pairs:
        if not all(np.isfinite(evaluate(side, rows)).all() for side in pair):
            continue
        functions = [_precise(side, list(problem.symbols)) for side in pair]
        found, true = (np.array([function(*row) for row in rows]) for function in functions)
        if _is_constant(found) or _is_constant(true):
            continue  # rounding left nothing to compare
        if _is_constant(found - true, np.abs(true)) or (all(true) and _is_constant(found / true)):
            return True
    return False


def _is_constant(values: np.ndarray, scale: np.ndarray | None = None) -> bool:
    scale = np.abs(values) if scale is None else scale
    reference = int(np.argmin(scale))
    return bool(np.all(np.abs(values - values[reference]) <= EXACT_TOLERANCE * scale))
