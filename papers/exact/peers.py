"""SymPy's and mpmath's guessers, given every advantage: any one right answer counts.

Each function yields, for each answer that the peer gives, whether it is right.
"""

import math
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations

import mpmath
import sympy
from sympy.concrete import guess as sympy_guess

from symgp.exact.arithmetic.numbers import to_fmpq
from symgp.exact.numbers.constant_basis import products_basis, sums_basis
from symgp.exact.sequences.laws import X
from symgp.exact.sequences.power_series import coefficients, listed, precision, series_of


class OutOfTime(BaseException):
    """A signal that ends a peer's time. Its own handlers of `Exception` cannot catch it."""

    pass


def within(seconds: float, answers: Iterator[bool]) -> str:
    """The verdict within so much processor time, which a busy machine does not shorten."""

    def stop(*_: object) -> None:
        raise OutOfTime

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        return "found" if any(answers) else "missed"
    except OutOfTime:
        return "out of time"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def sympy_answers(terms: list[sympy.Rational], given: int) -> Iterator[bool]:
    """All three guessers, the quickest first, and again without one or two leading terms."""
    for skip in range(3):
        for guesser in (_recurrence, _generating_functions, _products):
            with suppress(ArithmeticError, ValueError, IndexError, TypeError):
                yield from guesser(terms[skip:], given - skip)


def _recurrence(terms: list[sympy.Rational], given: int) -> Iterator[bool]:
    vector = sympy_guess.find_simple_recurrence_vector(terms[:given])
    if len(vector) > 1:
        further = range(given, len(terms))
        yield all(sum(c * terms[n - k] for k, c in enumerate(vector)) == 0 for n in further)


def _generating_functions(terms: list[sympy.Rational], given: int) -> Iterator[bool]:
    ordinary = list(map(to_fmpq, terms))
    exponential = [value / math.factorial(n) for n, value in enumerate(ordinary)]
    series = {"ogf": ordinary, "egf": exponential}
    series["hlgf"] = [value / (n + 1) for n, value in enumerate(ordinary)]
    series["lgf"] = [(-1) ** n * value for n, value in enumerate(series["hlgf"])]
    if ordinary[0]:
        with precision(len(terms)):
            for name in ("ogf", "egf"):
                logarithm = (series_of(series[name]) / ordinary[0]).log()
                series[f"lgd{name}"] = listed(logarithm.derivative())
    for name, function in sympy_guess.guess_generating_function(terms[:given], X).items():
        # An integrated form that cannot be expanded is judged by its logarithmic derivative.
        with suppress(ArithmeticError):
            values = coefficients(function, len(series[name]))
            yield series[name] in (values, [-value for value in values])


def _products(terms: list[sympy.Rational], given: int) -> Iterator[bool]:
    indices = sympy.symbols("i:3")
    for formula in sympy_guess.guess(terms[:given], evaluate=False, niter=3, variables=indices):
        further = range(given, len(terms))
        yield all(_value(formula, {indices[0]: sympy.Integer(n + 1)}) == terms[n] for n in further)


def _value(formula: sympy.Expr, at: dict[sympy.Symbol, sympy.Integer]) -> sympy.Expr:
    """Nested products, multiplied out directly, so that the peer is not charged for `doit`."""
    if isinstance(formula, sympy.Product):
        *inner, (index, low, high) = formula.limits
        body = sympy.Product(formula.function, *inner) if inner else formula.function
        steps = sympy.Range(low, high.xreplace(at) + 1)
        return sympy.Mul(*(_value(body, {**at, index: k}) for k in steps))
    if formula.has(sympy.Product):
        return formula.func(*(_value(part, at) for part in formula.args))
    return formula.xreplace(at)


def mpmath_answers(digits: str, count: int, truth: sympy.Float) -> Iterator[bool]:
    """`findpoly`, `pslq` and `identify`, on as much of symgp's basis as they can take at once."""
    basis, logarithms = sums_basis(), products_basis()
    with mpmath.workdps(count + 40):
        values, logs, exact = basis.values(), logarithms.values(), mpmath.mpf(truth)
        named = {f"c{i}": value for i, value in enumerate(values)}
    x, tolerance = mpmath.mpf(digits, dps=count), mpmath.mpf(10) ** (4 - count)

    def vanishes(error: Callable[[], mpmath.mpf]) -> bool:
        with mpmath.workdps(count + 40):
            return abs(error()) < mpmath.mpf(10) ** (-count - 20)

    def relation(function: Callable[[mpmath.mpf], mpmath.mpf], others: list) -> bool:
        with mpmath.workdps(count):
            found = mpmath.pslq([function(x), *others], tolerance, 10**4, maxsteps=2000)
        return bool(found and found[0]) and vanishes(
            lambda: mpmath.fdot(found, [function(exact), *others])
        )

    def identified(places: tuple[int, ...]) -> bool:
        with mpmath.workdps(count):
            found = mpmath.identify(x, {f"c{i}": values[i] for i in places}, tolerance)
        # The text is mpmath's own.
        return bool(found) and vanishes(
            lambda: mpmath.mpf(sympy.sympify(found).evalf(count + 40, subs=named)) - exact
        )

    for degree in (2, 4, 6, 10):
        with mpmath.workdps(count):
            polynomial = mpmath.findpoly(x, degree, maxcoeff=1000, tol=tolerance, maxsteps=1000)
        yield bool(polynomial) and vanishes(partial(mpmath.polyval, polynomial, exact))
    yield from (relation(abs, [1, value]) for value in values[1:])
    yield from (relation(lambda v: mpmath.log(abs(v)), logs[:size]) for size in (4, 7, 10))
    yield from (identified(places) for places in [(), *combinations(range(1, 9), 1)])
    for subset in (*basis.prefixes(count // 4), *basis.kindred(count // 4)):
        yield relation(abs, [values[i] for i in subset])
    yield from (identified(places) for places in combinations(range(1, 13), 2))
