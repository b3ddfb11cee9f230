"""The functions that SymPy and SciPy share, beyond the built-in primitives, in one table.

Names and conventions are SymPy's. A row says how SciPy computes the same thing, and where that is
real. Evaluators, primitives and the NumPy export all follow from the row.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import mpmath
import numpy as np
import sympy
from sympy import Eq, Ne, floor, pi

# SciPy's recurrences take a step for each unit of an order, and its series can take far more.
MAX_ORDER = 1000


@dataclass(frozen=True, eq=False)
class SpecialFunction:
    """A special function is SymPy's name for it, with code that computes it on arrays.

    The `code` need only be right within the `domain`. That and `pole` give SymPy expressions of
    the parameters, and with the other `rules` they mean what they do for a `Primitive`. `precise`
    is its code on mpmath's numbers, if mpmath lacks the name or orders the arguments otherwise.

    >>> sinc = SPECIAL["sinc", 1]
    >>> sinc.source, float(sinc.on_arrays(0.0))
    ('np.where(x == 0, 1.0, np.sin(x) / x)', 1.0)
    """

    name: str
    parameters: str
    code: str
    domain: Callable[..., Any] | None = None
    pole: Callable[..., Any] | None = None
    precise: str | None = None
    rules: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def variables(self) -> tuple[sympy.Symbol, ...]:
        return tuple(map(sympy.Symbol, self.parameters.split(", ")))

    def call(self, *args: sympy.Expr) -> sympy.Expr:
        """SymPy's expression for the function of these arguments."""
        if self.name.startswith("hyp"):
            upper = int(self.name[3])
            return sympy.hyper(args[:upper], args[upper:-1], args[-1])
        return getattr(sympy, self.name)(*args)

    @property
    def needs_scipy(self) -> bool:
        return "special." in self.code

    @cached_property
    def source(self) -> str:
        """A Python expression in the parameters, `np` and `special`; NaN outside the domain."""
        if self.domain is None:
            return self.code
        return f"np.where({_condition(self.domain(*self.variables))}, {self.code}, np.nan)"

    @cached_property
    def on_arrays(self) -> Callable[..., Any]:
        namespace: dict[str, Any] = {"np": np}
        if self.needs_scipy:
            from scipy import special

            namespace["special"] = special
        function = eval(f"lambda {self.parameters}: {self.source}", namespace)  # Our own table.

        def quietly(*args: Any) -> Any:
            with np.errstate(all="ignore"):
                return np.asarray(function(*(np.asarray(arg, dtype=float) for arg in args)))[()]

        return quietly

    @cached_property
    def on_mpmath(self) -> Callable[..., Any]:
        code = self.precise or f"mp.{self.name}({self.parameters})"
        function = eval(f"lambda {self.parameters}: {code}", {"mp": mpmath})  # Our own table.
        condition = sympy.true if self.domain is None else self.domain(*self.variables)
        is_defined = sympy.lambdify(self.variables, condition, "mpmath")

        def real_or_nan(*args: Any) -> Any:
            numbers = [mpmath.mpf(arg) for arg in args]
            return mpmath.re(function(*numbers)) if is_defined(*numbers) else mpmath.nan

        return real_or_nan


def _condition(test: sympy.Basic) -> str:
    from sympy.printing.numpy import NumPyPrinter

    if isinstance(test, sympy.And | sympy.Or):
        mark = " & " if isinstance(test, sympy.And) else " | "
        return mark.join(f"({_condition(part)})" for part in sympy.ordered(test.args))
    sides = (NumPyPrinter().doprint(side).replace("numpy.", "np.") for side in test.args)
    return f" {test.rel_op} ".join(sides)


def _whole(n: Any) -> Any:
    return Eq(floor(n), n)


def _moderate(*orders: Any) -> Any:
    return sympy.And(*(abs(order) <= MAX_ORDER for order in orders))


def _degree(n: Any, *_: Any) -> Any:
    return _whole(n) & (n >= 0) & (n <= MAX_ORDER)


def _off_poles(x: Any) -> Any:
    """The condition that x is none of 0, -1, -2 and so on."""
    return (x > 0) | Ne(floor(x), x)


def _gamma_pole(x: Any) -> Any:
    return abs(sympy.sin(pi * x)) + sympy.Max(x, 0)


def _positive(*args: Any) -> Any:
    return args[-1] > 0


def _nonzero(*args: Any) -> Any:
    return Ne(args[-1], 0)


def _last(*args: Any) -> Any:
    return args[-1]


def _first_kind(n: Any, x: Any) -> Any:
    return ((x >= 0) | _whole(n)) & (Ne(x, 0) | (n >= 0) | _whole(n))


def _incomplete(x: Any, m: Any) -> Any:
    return ((m < 1) | (abs(x) <= pi / 2)) & (m * sympy.sin(x) ** 2 <= 1)


def _beta_limits(a: Any, b: Any, x: Any, y: Any) -> Any:
    return (a > 0) & (b > 0) & (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)


def _within(name: str, bound: float = MAX_ORDER) -> str:
    """Code for a parameter that is kept from where SciPy would be slow, outside the domain."""
    return f"np.where(abs({name}) <= {bound}, {name}, 1)"


def _spherical(function: str, library: str, power: str, order: str = "n") -> str:
    """Code for a spherical Bessel function, by the ordinary one."""
    scale = f"{library}.sign(x) ** {power} * {library}.sqrt({library}.pi / abs(2 * x))"
    return f"{scale} * {function}({order} + 0.5, abs(x))"


_N = f"{_within('n')}.astype(int)"
# Carlson's forms hold for angles up to a right angle, and for any parameter m.
_CARLSON = "np.cos(x) ** 2, 1 - m * np.sin(x) ** 2, 1"
_FIRST = f"np.sin(x) * special.elliprf({_CARLSON})"
_SECOND = f"{_FIRST} - m / 3 * np.sin(x) ** 3 * special.elliprd({_CARLSON})"
_THIRD = f"{_FIRST} + n / 3 * np.sin(x) ** 3 * special.elliprj({_CARLSON}, 1 - n * np.sin(x) ** 2)"
_COMPLETE_THIRD = "special.ellipk(m) + n / 3 * special.elliprj(0, 1 - m, 1, 1 - n)"
_ODD, _EVEN = {"parity": "odd"}, {"parity": "even"}
_EXACT = {"cost": 2.0, "is_exact": True}
_STAIRS = {**_EXACT, "direction": 1}
_F = SpecialFunction

# fmt: off
_ROWS = (
    # Steps and remainders. As in Python, a remainder has the sign of the divisor.
    _F("floor", "x", "np.floor(x)", rules=_STAIRS),
    _F("ceiling", "x", "np.ceil(x)", precise="mp.ceil(x)", rules=_STAIRS),
    _F("frac", "x", "x - np.floor(x)", rules={**_EXACT, "image": (0.0, 1.0)}),
    _F("Mod", "x, y", "np.mod(x, y)", _nonzero, precise="x % y", rules=_EXACT),
    _F("Heaviside", "x, h", "np.heaviside(x, h)", precise="h if x == 0 else x > 0", rules=_EXACT),
    # Elementary functions.
    _F("sinc", "x", "np.where(x == 0, 1.0, np.sin(x) / x)", rules=_EVEN),
    _F("sec", "x", "1 / np.cos(x)", lambda x: Ne(sympy.cos(x), 0), sympy.cos, rules=_EVEN),
    _F("csc", "x", "1 / np.sin(x)", lambda x: Ne(sympy.sin(x), 0), sympy.sin, rules=_ODD),
    _F("cot", "x", "1 / np.tan(x)", lambda x: Ne(sympy.sin(x), 0), sympy.sin, rules=_ODD),
    _F("asec", "x", "np.arccos(1 / x)", lambda x: abs(x) >= 1),
    _F("acsc", "x", "np.arcsin(1 / x)", lambda x: abs(x) >= 1, rules=_ODD),
    _F("acot", "x", "np.where(x == 0, np.pi / 2, np.arctan(1 / x))"),
    _F("atan2", "y, x", "np.arctan2(y + 0.0, x)", lambda y, x: Ne(x, 0) | Ne(y, 0)),
    _F("sech", "x", "1 / np.cosh(x)", rules=_EVEN),
    _F("csch", "x", "1 / np.sinh(x)", _nonzero, _last, rules=_ODD),
    _F("coth", "x", "1 / np.tanh(x)", _nonzero, _last, rules=_ODD),
    _F("asinh", "x", "np.arcsinh(x)", rules={**_ODD, "direction": 1}),
    _F("acosh", "x", "np.arccosh(x)", lambda x: x >= 1),
    _F("atanh", "x", "np.arctanh(x)", lambda x: (x > -1) & (x < 1), lambda x: x**2 - 1,
       rules=_ODD),
    _F("asech", "x", "np.arccosh(1 / x)", lambda x: (x > 0) & (x <= 1), _last),
    _F("acsch", "x", "np.arcsinh(1 / x)", _nonzero, _last, rules=_ODD),
    _F("acoth", "x", "np.arctanh(1 / x)", lambda x: abs(x) > 1, lambda x: x**2 - 1, rules=_ODD),
    _F("LambertW", "x", "special.lambertw(x, tol=1e-12).real", lambda x: x >= -1 / sympy.E,
       precise="mp.lambertw(x)"),
    _F("LambertW", "x, k",
       "special.lambertw(x, np.where(k == 0, 0, -1), tol=1e-12).real",
       lambda x, k: (x >= -1 / sympy.E) & (Eq(k, 0) | Eq(k, -1)) & (Eq(k, 0) | (x < 0)),
       lambda x, k: x, "mp.lambertw(x, int(k))"),
    # Error functions, and integrals of exponentials and waves.
    _F("erfc", "x", "special.erfc(x)", rules={"direction": -1, "image": (0.0, 2.0)}),
    _F("erfi", "x", "special.erfi(x)", rules=_ODD),
    _F("erfinv", "x", "special.erfinv(x)", lambda x: (x > -1) & (x < 1), lambda x: x**2 - 1,
       rules=_ODD),
    _F("erfcinv", "x", "special.erfcinv(x)", lambda x: (x > 0) & (x < 2), lambda x: x * (x - 2),
       "mp.extraprec(max(0, -mp.mag(x)))(lambda: mp.erfinv(1 - x))()"),
    _F("fresnels", "x", "special.fresnel(x)[0]", rules=_ODD),
    _F("fresnelc", "x", "special.fresnel(x)[1]", rules=_ODD),
    _F("Ei", "x", "special.expi(x)", _nonzero, _last, "mp.ei(x)"),
    _F("expint", "n, x",
       "np.where(n < 1, x ** (n - 1) * special.gammaincc(1 - n, x) * special.gamma(1 - n),"
       f" special.expn({_N}, x))",
       lambda n, x: _moderate(n) & ((n < 1) | _whole(n)) & (x >= 0) & ((x > 0) | (n > 1)), _last,
       "mp.expint(n, x) if x else 1 / (n - 1)"),
    _F("li", "x", "special.expi(np.log(x))", lambda x: (x >= 0) & Ne(x, 1), lambda x: x - 1),
    _F("Si", "x", "special.sici(x)[0]", precise="mp.si(x)", rules=_ODD),
    _F("Ci", "x", "special.sici(x)[1]", _positive, _last, "mp.ci(x)"),
    _F("Shi", "x", "special.shichi(x)[0]", precise="mp.shi(x)", rules=_ODD),
    _F("Chi", "x", "special.shichi(x)[1]", _positive, _last, "mp.chi(x)"),
    # The kin of gamma. SciPy's factorial is 0 below zero, and its incomplete gammas are shares.
    _F("factorial", "x", "special.gamma(x + 1)", lambda x: _off_poles(x + 1),
       lambda x: _gamma_pole(x + 1)),
    _F("factorial2", "n",
       "np.round(2 ** (n / 2) * special.gamma(n / 2 + 1) * (2 / np.pi) ** (n % 2 / 2))",
       lambda n: _whole(n) & (n >= -1), precise="mp.fac2(n)"),
    _F("binomial", "n, k",
       "np.where((k < 0) & (k % 1 == 0), 0.0, np.where((n < 0) & (n % 1 == 0),"
       " (-1) ** k * special.binom(k - n - 1, k), special.binom(n, k)))",
       lambda n, k: _off_poles(n + 1) | _whole(k),
       lambda n, k: _gamma_pole(n + 1),
       "0 if k < 0 and k % 1 == 0 else mp.binomial(n, k)"),
    _F("RisingFactorial", "x, k", f"special.poch(x, {_within('k')})",
       lambda x, k: _moderate(k) & (_off_poles(x + k) | _whole(x))
       & (_off_poles(x + k) | (x <= 0)), lambda x, k: _gamma_pole(x + k), "mp.rf(x, k)"),
    _F("FallingFactorial", "x, k", f"special.poch(x - k + 1, {_within('k')})",
       lambda x, k: _moderate(k) & (_off_poles(x + 1) | _whole(k)) & (_off_poles(x + 1) | (x < k)),
       lambda x, k: _gamma_pole(x + 1), "mp.ff(x, k)"),
    _F("loggamma", "x", "special.gammaln(x)", _positive, _last),
    _F("polygamma", "n, x", f"special.polygamma(abs({_N}), {_within('np.minimum(x, 0)', 10**6)}"
       " + np.maximum(x, 0))", lambda n, x: _degree(n) & _off_poles(x) & (x >= -10**6),
       lambda n, x: _gamma_pole(x), "mp.psi(int(n), x)"),
    _F("harmonic", "x", "np.where(x == 0, 0.0, special.psi(x + 1) + np.euler_gamma)",
       lambda x: _off_poles(x + 1), lambda x: _gamma_pole(x + 1)),
    _F("lowergamma", "a, x", "special.gammainc(a, x) * special.gamma(a)",
       lambda a, x: (a > 0) & (x >= 0), lambda a, x: a, "mp.gammainc(a, 0, x) if x else 0"),
    _F("uppergamma", "a, x",
       "np.where(a > 0, special.gammaincc(a, x) * special.gamma(a),"
       f" x**a * special.expn(1 - {_within('a')}.astype(int), x))",
       lambda a, x: (a > -MAX_ORDER) & ((a > 0) | _whole(a)) & (x >= 0) & ((x > 0) | (a > 0)),
       lambda a, x: abs(x) + sympy.Max(a, 0), "mp.gammainc(a, x)"),
    _F("beta", "a, b", "special.beta(a, b)", lambda a, b: _off_poles(a) & _off_poles(b),
       lambda a, b: _gamma_pole(a) * _gamma_pole(b)),
    _F("betainc", "a, b, x, y",
       "(special.betainc(a, b, y) - special.betainc(a, b, x)) * special.beta(a, b)", _beta_limits),
    _F("zeta", "s", "special.zeta(s)", lambda s: Ne(s, 1), lambda s: s - 1),
    _F("zeta", "s, a", "special.zeta(s, abs(a))", lambda s, a: (s > 1) & (a > 0),
       lambda s, a: (s - 1) * a),
    _F("polylog", "s, x", "special.spence(1 - x)", lambda s, x: Eq(s, 2) & (x <= 1)),
    # Bessel and Airy functions. SymPy's jn and yn are the spherical ones.
    _F("besselj", "n, x", "special.jv(n, x)", _first_kind),
    _F("bessely", "n, x", f"special.yv({_within('n')}, x)", lambda n, x: _moderate(n) & (x > 0),
       _last),
    _F("besseli", "n, x", "special.iv(np.where(n % 1 == 0, abs(n), n), x)", _first_kind,
       precise="mp.besseli(abs(n) if n % 1 == 0 else n, x)"),
    _F("besselk", "n, x", "special.kv(n, x)", _positive, _last),
    _F("jn", "n, x", f"np.where(x == 0, n == 0, {_spherical('special.jv', 'np', 'n')})",
       lambda n, x: ((x >= 0) | _whole(n)) & (Ne(x, 0) | (n >= 0)),
       precise=f"{_spherical('mp.besselj', 'mp', 'n')} if x else n == 0"),
    _F("yn", "n, x", _spherical("special.yv", "np", "(n + 1)", _within("n")),
       lambda n, x: _moderate(n) & ((x >= 0) | _whole(n)) & Ne(x, 0), _last,
       _spherical("mp.bessely", "mp", "(n + 1)")),
    _F("airyai", "x", "special.airy(x)[0]"),
    _F("airyaiprime", "x", "special.airy(x)[1]", precise="mp.airyai(x, 1)"),
    _F("airybi", "x", "special.airy(x)[2]"),
    _F("airybiprime", "x", "special.airy(x)[3]", precise="mp.airybi(x, 1)"),
    # Elliptic integrals, in the parameter m, which is the square of the modulus.
    _F("elliptic_k", "m", "special.ellipk(m)", lambda m: m < 1, lambda m: m - 1, "mp.ellipk(m)"),
    _F("elliptic_e", "m", "special.ellipe(m)", lambda m: m <= 1, precise="mp.ellipe(m)"),
    _F("elliptic_f", "x, m", f"np.where(m <= 1, special.ellipkinc(x, m), {_FIRST})", _incomplete,
       lambda x, m: m * sympy.sin(x) ** 2 - 1, "mp.ellipf(x, m)"),
    _F("elliptic_e", "x, m", f"np.where(m <= 1, special.ellipeinc(x, m), {_SECOND})",
       lambda x, m: ((m <= 1) | (abs(x) <= pi / 2)) & (m * sympy.sin(x) ** 2 <= 1),
       precise="mp.ellipe(x, m)"),
    _F("elliptic_pi", "n, m", _COMPLETE_THIRD, lambda n, m: (n < 1) & (m < 1),
       lambda n, m: (n - 1) * (m - 1), "mp.ellippi(n, m)"),
    _F("elliptic_pi", "n, x, m",
       f"(-1) ** np.round(x / np.pi) * ({_THIRD}) + 2 * np.round(x / np.pi) * ({_COMPLETE_THIRD})",
       lambda n, x, m: (n < 1) & (m < 1), lambda n, x, m: (n - 1) * (m - 1), "mp.ellippi(n, x, m)"),
    # Orthogonal polynomials. Only for a degree of integer type does SciPy use their recurrences.
    _F("legendre", "n, x", f"special.eval_legendre({_N}, x)", _degree),
    _F("assoc_legendre", "n, m, x", f"special.lpmv({_within('m')}, {_N}, x)",
       lambda n, m, x: _degree(n) & _whole(m) & (abs(m) <= n) & (x >= -1) & (x <= 1),
       precise="mp.legenp(n, m, x, zeroprec=4 * mp.mp.prec) if abs(x) < 1 else x**n * (m == 0)"),
    _F("chebyshevt", "n, x", f"special.eval_chebyt({_N}, x)", _degree,
       precise="mp.chebyt(n, x, zeroprec=4 * mp.mp.prec)"),
    _F("chebyshevu", "n, x", f"special.eval_chebyu({_N}, x)", _degree,
       precise="mp.chebyu(n, x, zeroprec=4 * mp.mp.prec)"),
    _F("hermite", "n, x", f"special.eval_hermite({_N}, x)", _degree),
    _F("hermite_prob", "n, x", f"special.eval_hermitenorm({_N}, x)", _degree,
       precise="mp.hermite(n, x / mp.sqrt(2), zeroprec=4 * mp.mp.prec) / 2 ** (n / 2)"),
    _F("laguerre", "n, x", f"special.eval_laguerre({_N}, x)", _degree,
       precise="mp.laguerre(n, 0, x, zeroprec=4 * mp.mp.prec)"),
    _F("assoc_laguerre", "n, a, x", f"special.eval_genlaguerre({_N}, a, x)",
       lambda n, a, x: _degree(n) & (a > -1),
       precise="mp.laguerre(n, a, x, zeroprec=4 * mp.mp.prec)"),
    _F("gegenbauer", "n, a, x", f"np.where(n == 0, 1.0, special.eval_gegenbauer({_N}, a, x))",
       lambda n, a, x: _degree(n) & (2 * a > -1),
       precise="mp.gegenbauer(n, a, x, zeroprec=4 * mp.mp.prec) if a else n == 0"),
    _F("jacobi", "n, a, b, x", f"special.eval_jacobi({_N}, a, b, x)",
       lambda n, a, b, x: _degree(n) & (a > -1) & (b > -1),
       precise="mp.jacobi(n, a, b, x, zeroprec=4 * mp.mp.prec)"),
    # SymPy's hyper, by its counts of parameters. It cancels equal ones, hence the first two.
    _F("hyp0f0", "x", "np.exp(x)", precise="mp.exp(x)"),
    _F("hyp1f0", "a, x", "(1 - x) ** -a", lambda a, x: x < 1, lambda a, x: x - 1, "(1 - x) ** -a"),
    _F("hyp0f1", "b, x", "special.hyp0f1(b, x)", lambda b, x: _off_poles(b),
       lambda b, x: _gamma_pole(b)),
    _F("hyp1f1", "a, b, x",
       f"special.hyp1f1({_within('a')}, {_within('b')}, {_within('x', 10**5)})",
       lambda a, b, x: _moderate(a, b) & _off_poles(b) & (abs(x) <= 10**5),
       lambda a, b, x: _gamma_pole(b), "mp.hyp1f1(a, b, x, zeroprec=4 * mp.mp.prec)"),
    _F("hyp2f1", "a, b, c, x", f"special.hyp2f1({_within('a')}, {_within('b')}, {_within('c')}, x)",
       lambda a, b, c, x: _moderate(a, b, c) & _off_poles(c) & (x <= 1) & ((x < 1) | (c > a + b)),
       lambda a, b, c, x: _gamma_pole(c) * (x - 1),
       "mp.hyp2f1(a, b, c, x, zeroprec=4 * mp.mp.prec)"),
)
# fmt: on

SPECIAL: Mapping[tuple[str, int], SpecialFunction] = {
    (row.name, row.parameters.count(",") + 1): row for row in _ROWS
}
"""The special functions, by name and count of arguments."""


def special_call(expr: sympy.Basic) -> tuple[SpecialFunction, Sequence[sympy.Expr]] | None:
    """The row that computes an expression's outermost function, with its arguments; or None.

    >>> x = sympy.Symbol("x")
    >>> row, args = special_call(sympy.hyper([2], [5], x))
    >>> row.name, args
    ('hyp1f1', (2, 5, x))
    """
    if isinstance(expr, sympy.hyper):
        args = (*expr.ap, *expr.bq, expr.argument)
        row = SPECIAL.get((f"hyp{len(expr.ap)}f{len(expr.bq)}", len(args)))
    else:
        args, row = expr.args, special_of(type(expr), len(expr.args))
    return None if row is None else (row, args)


def special_of(head: Any, arity: int) -> SpecialFunction | None:
    """The row for a class of SymPy's own. A user's class may have the same name."""
    row = SPECIAL.get((head.__name__, arity))
    return row if row is not None and str(head.__module__).startswith("sympy.") else None
