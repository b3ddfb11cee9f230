"""A formula is proved to solve an initial-value problem on an interval around its start.

Let the formula, and the equation along its graph, be analytic on an interval around the start. If
the residual vanishes near the start, it vanishes on all of the interval, by the identity theorem.
So roots and logarithms may be split with the signs that hold at the start. An analytic equation is
locally Lipschitz, so no other solution has the same initial values.
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from flint import arb

from symgp.algebra.printing import latex, text
from symgp.constants.evidence import Evidence
from symgp.exact.arithmetic.balls import Value, sign_of, value
from symgp.exact.equations.problems import InitialValueProblem
from symgp.exact.equations.regularity import guards, is_zero, regular_interval, unknown_part
from symgp.process.settings import flint_bits

_WAVES = (sympy.sin, sympy.cos, sympy.tan, sympy.sinh, sympy.cosh, sympy.tanh)
# A residual that the samples could not show is sought with this many bits.
_REFUTING_BITS = 4096
# A float was solved from the samples, so it stands for any number within this share of it.
_FLOAT_RADIUS = 1e-15


def proved_interval(problem: InitialValueProblem, formula: sympy.Expr) -> sympy.Interval | None:
    """The interval on which the formula is proved to be the solution; None if there is no proof.

    >>> from symgp.exact.equations.problems import read_problem
    >>> problem = read_problem("y' = sqrt(1 - y^2)", ["y(0) = 0"])
    >>> proved_interval(problem, sympy.sin(problem.x))
    Interval.open(-pi/2, pi/2)
    """
    x, start = problem.x, problem.start
    if formula.has(sympy.Float) or unknown_part(formula) is not None:
        return None
    with flint_bits(128):
        if not value(formula, {x: value(start)}).is_finite():
            return None
        derivatives = [_without_kinks(formula, x, start)]
        for _ in problem.state:
            derivatives.append(derivatives[-1].diff(x))
        state = dict(zip(problem.state, derivatives, strict=False))
        starts = zip(derivatives, problem.initial, strict=False)
        if not problem.is_indefinite and not all(is_zero(d.subs(x, start) - v) for d, v in starts):
            return None
        residual = derivatives[-1] - problem.right_side.xreplace(state)
        local = _split(_without_kinks(residual, x, start), x, start)
        forms = [local, *_squared(local, x, start)]
    if not any(is_zero(form.xreplace({x: sympy.Dummy(real=True)})) for form in forms):
        return None
    along = (guard.xreplace(state) for guard in problem.guards)
    conditions = [*guards(formula), *along]
    if any(unknown_part(condition) is not None for condition in conditions):
        return None
    return regular_interval(conditions, x, start)


def is_refuted(problem: InitialValueProblem, formula: sympy.Expr, points: Sequence[Value]) -> bool:
    """Whether the formula provably misses an initial value, or the equation at one of the points.

    A term of the equation may be far too small to show in the solution's values.

    >>> from symgp.exact.equations.problems import read_problem
    >>> problem = read_problem("y' = y + exp(-1000/(x^2 + 1))", ["y(0) = 1"])
    >>> import flint
    >>> is_refuted(problem, sympy.exp(problem.x), [flint.fmpq(1, 2)])
    True
    """
    x, floats = problem.x, {number: sympy.Dummy(real=True) for number in formula.atoms(sympy.Float)}
    derivatives = [formula.xreplace(floats)]
    for _ in problem.state:
        derivatives.append(derivatives[-1].diff(x))
    state = dict(zip(problem.state, derivatives, strict=False))
    misses = [derivatives[-1] - problem.right_side.xreplace(state)]
    if not problem.is_indefinite:
        starts = zip(derivatives, problem.initial, strict=False)
        misses += [d.subs(x, problem.start) - v for d, v in starts]
    # Expanding cancels large terms, beside which no number of bits might show a small one.
    misses += [sympy.expand_mul(miss) for miss in misses]
    with flint_bits(_REFUTING_BITS):
        known = {name: value(number) * arb(1, _FLOAT_RADIUS) for number, name in floats.items()}
        return any(
            sign_of(value(miss, {**known, x: arb(point).mid()}))
            for miss in dict.fromkeys(misses)
            if unknown_part(miss) is None
            for point in points
        )


def proof_evidence(interval: sympy.Interval, x: sympy.Symbol) -> Evidence:
    """The evidence of a proof on this interval, which it names in words and in LaTeX."""
    low, high = interval.start, interval.end
    if not (low.is_finite or high.is_finite):
        return Evidence.proved(f"all real {text(x)}", rf"-\infty < {latex(x)} < \infty")
    if not high.is_finite:
        parts, sign = [x, low], " > "
    else:
        parts, sign = [part for part in (low, x, high) if not part.is_infinite], " < "
    # An end that could not be named exactly is a decimal.
    parts = [sympy.Float(float(p)) if _is_short_decimal(p) else p for p in parts]
    return Evidence.proved(sign.join(map(text, parts)), sign.join(map(latex, parts)))


def _is_short_decimal(end: sympy.Expr) -> bool:
    """Whether an end prints exactly as a decimal. A longer one might be rounded outwards."""
    is_decimal = end.is_Rational and end.q > 24 and 10**12 % end.q == 0
    return bool(is_decimal and sympy.Rational(f"{float(end):.12g}") == end)


def sign_at(expr: sympy.Expr, x: sympy.Symbol, point: sympy.Expr) -> int:
    """The sign of an expression at a point, or 0 if that is in doubt."""
    return sign_of(value(expr, {x: value(point)}))


def _without_kinks(expr: sympy.Expr, x: sympy.Symbol, start: sympy.Expr) -> sympy.Expr:
    """The expression near the start, with each absolute value and sign resolved there."""

    def smooth(call: sympy.Expr) -> sympy.Expr:
        if not (sign := sign_at(call.args[0], x, start)):
            return call
        return sign * (call.args[0] if isinstance(call, sympy.Abs) else sympy.S.One)

    return expr.replace(lambda part: isinstance(part, sympy.Abs | sympy.sign), smooth)


def _squared(expr: sympy.Expr, x: sympy.Symbol, start: sympy.Expr) -> list[sympy.Expr]:
    """The form a^2 - b^2 of a + b, where a holds the roots, if that may stand for it.

    The sum vanishes near the start if this form does, and a and b have opposite signs there.
    """
    rooted, plain = sympy.sift(sympy.Add.make_args(expr), lambda t: _has_root(t, x), binary=True)
    a, b = sympy.Add(*rooted), sympy.Add(*plain)
    return [a**2 - b**2] if sign_at(a, x, start) * sign_at(b, x, start) < 0 else []


def _has_root(term: sympy.Expr, x: sympy.Symbol) -> bool:
    return any(not power.exp.is_Integer and power.base.has(x) for power in term.atoms(sympy.Pow))


def _split(expr: sympy.Expr, x: sympy.Symbol, start: sympy.Expr) -> sympy.Expr:
    """Rewrite each root and logarithm by those of factors that are positive at the start."""

    def is_branched(part: sympy.Expr) -> bool:
        is_root = part.is_Pow and not part.exp.is_Integer
        return (is_root or isinstance(part, sympy.log)) and part.args[0].has(x)

    def split(part: sympy.Expr) -> sympy.Expr:
        inner = part.args[0]
        if sign_at(inner, x, start) <= 0:
            return part
        product = sympy.factor(sympy.trigsimp(inner) if inner.has(*_WAVES) else inner)
        powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(product)]
        signs = [sign_at(base, x, start) for base, _ in powers]
        if not all(signs):
            return part
        positive = [(sign * base, k) for sign, (base, k) in zip(signs, powers, strict=True)]
        if isinstance(part, sympy.log):
            return sympy.Add(*(k * sympy.log(base) for base, k in positive))
        return sympy.Mul(*(base ** (k * part.exp) for base, k in positive))

    return expr.replace(is_branched, split)
