"""The names by which users ask for special functions, and calls that SymPy does not spoil."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import sympy
from sympy import Lambda

from symgp.algebra.special.table import SPECIAL, SpecialFunction

if TYPE_CHECKING:
    from symgp.algebra.interning import Interned

_ALIASES = {
    **{"%": "Mod", "ceil": "ceiling", "rf": "RisingFactorial", "ff": "FallingFactorial"},
    **{"arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh", "arctan2": "atan2"},
    **{"jv": "besselj", "yv": "bessely", "iv": "besseli", "kv": "besselk", "expi": "Ei"},
    **{"ellipk": "elliptic_k", "ellipe": "elliptic_e"},
    **{"digamma": "polygamma0", "trigamma": "polygamma1"},
}
# An order may end the name of one of these, as in besselj0.
_ORDERED = re.compile(r"(bessel[jyik]|[jy]n|polygamma|expint)([0-9]{1,3})")
# For an exact first argument above these, SymPy would write out a sum whose terms cancel.
_WRITTEN_OUT_TO = {
    **dict.fromkeys((sympy.legendre, sympy.assoc_legendre, sympy.polygamma), 8),
    **dict.fromkeys((sympy.chebyshevt, sympy.chebyshevu, sympy.hermite, sympy.hermite_prob), 8),
    **dict.fromkeys((sympy.laguerre, sympy.uppergamma), 8),
    **{sympy.lowergamma: 1, sympy.expint: 1},
}
_LONGEST_PRODUCT = 8
# These it writes out for a float too. At this degree, doubles keep about ten digits of the sum.
_ALWAYS_WRITTEN_OUT, _HIGHEST_DEGREE = (sympy.gegenbauer, sympy.jacobi, sympy.assoc_laguerre), 12


@lru_cache(maxsize=256)
def forms_named(name: str) -> tuple[tuple[str, Lambda], ...]:
    """The special functions that a name can stand for, each with its proper name.

    Those with fewer arguments come first. Case is ignored, but SymPy's `Li` is not `li`.

    >>> [form.expr for _, form in forms_named("zeta") + forms_named("BesselJ0")]
    [zeta(s), zeta(s, a), besselj(0, x)]
    """
    x = sympy.Symbol("x")
    wanted = _ALIASES.get(name.lower(), name).lower()
    if ordered := _ORDERED.fullmatch(wanted):
        call = real_call(getattr(sympy, ordered[1]), [sympy.Integer(ordered[2]), x])
        return ((name.lower(), Lambda(x, call)),)
    if modulus := re.fullmatch("mod([1-9][0-9]{0,8})", wanted):
        return ((wanted, Lambda(x, sympy.Mod(x, int(modulus[1])))),)
    if wanted == "betainc_regularized":  # SymPy's own class cannot be built unevaluated.
        a, b, *ends = variables = SPECIAL["betainc", 4].variables
        return ((wanted, Lambda(variables, sympy.betainc(a, b, *ends) / sympy.beta(a, b))),)
    rows = [row for row in SPECIAL.values() if row.name.lower() == wanted and name != "Li"]
    forms = [(row.name, Lambda(row.variables, row.call(*row.variables))) for row in rows]
    if wanted == "heaviside":
        forms.insert(0, ("heaviside", Lambda(x, sympy.Heaviside(x))))
    return tuple(forms)


def refusal(name: str, others: Sequence[str]) -> str:
    """Why there is no function of this name, or what may have been meant, given `others` too."""
    if name == "hyper":
        return "write it as hyp0f1(b, x), hyp1f1(a, b, x) or hyp2f1(a, b, c, x)"
    if name == "Piecewise":
        return "write it with Heaviside, min or max, or offer it to a search as a Lambda primitive"
    if isinstance(getattr(sympy, name, None), sympy.FunctionClass):
        return f"SymPy has {name}, but it is not a real function that SciPy computes too"
    known = {known.lower(): known for known in (*others, *(row.name for row in SPECIAL.values()))}
    close = [known[match] for match in get_close_matches(name.lower(), known, cutoff=0.7)]
    hint = f"did you mean {' or '.join(close)}? " if close else ""
    return f"{hint}choose from {', '.join(others)}, or special functions such as erfc and besselj"


def _kept_whole(head: Any, args: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """The arguments, with a float for an order at which SymPy would write the function out.

    That takes long for a high order, and in doubles the result can lose every digit.

    >>> sympy.legendre(*_kept_whole(sympy.legendre, [sympy.Integer(40), sympy.Symbol("x")]))
    legendre(40.0, x)
    """
    args = list(args)
    is_product = head in (sympy.rf, sympy.ff)
    most = _LONGEST_PRODUCT if is_product else _WRITTEN_OUT_TO.get(head)
    if most is None:
        return args
    order = args[is_product]
    if order.is_Rational and order.q <= 2 and abs(order) > most:
        args[is_product] = sympy.Float(float(order))
    return args


def real_call(head: Any, args: Sequence[sympy.Expr]) -> sympy.Expr:
    """`head(*args)`, for any head, in a form that real arithmetic can compute.

    SymPy takes a minus sign out of a Bessel function by powers that are complex.

    >>> n, x = sympy.symbols("n x")
    >>> real_call(sympy.besselj, [n, 1 - x])
    besselj(n, Abs(x - 1))*sign(1 - x)**n
    """
    if head in _ALWAYS_WRITTEN_OUT and args[0].is_Number and args[0] > _HIGHEST_DEGREE:
        raise ValueError(f"{head.__name__} takes a degree of at most {_HIGHEST_DEGREE}")
    args = _kept_whole(head, args)
    if head in (sympy.besselj, sympy.besseli) and args[1].could_extract_minus_sign():
        order, argument = args
        if order.is_Number and float(order).is_integer():
            return head(sympy.Integer(order), argument)
        size = abs(-argument)
        size = sympy.sqrt(argument**2) if size.has(sympy.re, sympy.im, sympy.arg) else size
        return sympy.sign(argument) ** order * head(order, size)
    return head(*args)


def unmet_condition(row: SpecialFunction, args: Sequence[sympy.Expr]) -> sympy.Basic | None:
    """A condition of the domain that the numbers among the arguments already break, or None."""
    if row.domain is None:
        return None
    numbers = {v: arg for v, arg in zip(row.variables, args, strict=True) if arg.is_Number}
    exact = {variable: sympy.Rational(number) for variable, number in numbers.items()}
    conditions = sympy.ordered(sympy.And.make_args(row.domain(*row.variables)))
    return next((test for test in conditions if test.xreplace(exact) is sympy.false), None)


def held_positions(head: Any, args: Sequence[Interned]) -> list[int]:
    """The arguments of a call whose numbers no fit should move: a step's, and exact orders."""
    if head.__name__.lower() in ("floor", "ceiling", "heaviside"):
        return list(range(len(args)))
    if (head.__name__, len(args)) not in SPECIAL:
        return []
    if head in (sympy.Mod, sympy.frac) and not any(arg.expr.has(sympy.Float) for arg in args):
        return list(range(len(args)))
    return [i for i, arg in enumerate(args) if arg.value is not None and arg.value % 0.5 == 0]
