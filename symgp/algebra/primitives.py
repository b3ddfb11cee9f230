"""Primitives: one record each, from which evaluators, derivatives and rules follow."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
import sympy
from mpmath.libmp import prec_to_dps
from sympy import Add, Lambda, Mul, Pow
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from symgp.algebra.conditionals import applied, branchwise_derivative, rebuilt, smooth_part
from symgp.algebra.special.calls import forms_named, refusal
from symgp.algebra.special.slopes import slope_between_jumps, with_differences
from symgp.algebra.special.table import SpecialFunction, special_call, special_of

_x, _y, _u, _v = sympy.symbols("x y u v")


class Defined(sympy.Function):
    """A call to a composite primitive, which operators must not cut into.

    Results hold the definition in its place; see `expand_definitions`.
    """

    definition: ClassVar[Lambda]
    compared: ClassVar[tuple[int, ...]]
    is_conditional: ClassVar[bool]
    is_commutative = True  # SymPy doubts it where an argument is a truth value.

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _call_definition, (type(self).__name__, self.definition, self.args)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        variables = self.definition.variables
        return Lambda(variables, self.definition.expr.diff(variables[argindex - 1]))(*self.args)

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if not self.is_number:
            return None
        return self.definition(*self.args).evalf(prec_to_dps(prec) + 1)


def compared_positions(definition: Lambda) -> tuple[int, ...]:
    """Which arguments of a definition stand in a comparison."""
    compared = {s for relation in definition.expr.atoms(Relational) for s in relation.free_symbols}
    return tuple(i for i, variable in enumerate(definition.variables) if variable in compared)


@lru_cache(maxsize=1024)
def _defined_head(name: str, definition: Lambda) -> type:
    """The class of a composite primitive's calls; equal definitions share one."""
    attributes = {
        "definition": definition,
        "nargs": len(definition.variables),
        "compared": compared_positions(definition),
        "is_conditional": definition.expr.has(sympy.Piecewise),
    }
    return sympy.FunctionClass(name, (Defined,), attributes)


def _call_definition(name: str, definition: Lambda, args: tuple[sympy.Expr, ...]) -> sympy.Expr:
    return _defined_head(name, definition)(*args)


def expand_definitions(expr: sympy.Expr) -> sympy.Expr:
    """Write out every composite primitive, leaving SymPy's own functions only."""
    args = tuple(map(expand_definitions, expr.args))
    if isinstance(expr, Defined):
        definition = expr.definition
        return applied(Lambda(definition.variables, expand_definitions(definition.expr)), args)
    is_unchanged = all(new is old for new, old in zip(args, expr.args, strict=True))
    return expr if is_unchanged else rebuilt(expr.func, args)


def _lambdify(
    variables: Iterable[sympy.Symbol], body: sympy.Basic, is_precise: bool = False
) -> Callable[..., Any]:
    """The body as a Python function. Its code is run, so no outside name may be printed in it."""
    variables = tuple(variables)
    body = expand_definitions(body)
    unknown = [call.name for call in body.atoms(AppliedUndef)]
    unknown += [
        symbol.name
        for symbol in body.atoms(sympy.Symbol) - set(variables)
        if symbol in body.free_symbols or not symbol.name.isidentifier()
    ]
    if unknown:
        raise ValueError(f"{min(unknown)!r} cannot be computed, as it is not defined")
    # lambdify prints a 53-bit float with 15 digits, which is not the same double.
    body = body.xreplace({f: sympy.Float(f, 20) for f in body.atoms(sympy.Float)})
    special: dict[str, Callable[..., Any]] = {}

    def by_table(call: sympy.Expr) -> sympy.Expr:
        row, args = special_call(call)  # type: ignore[misc]
        name = f"special_{row.name}_{len(args)}"
        special[name] = row.on_mpmath if is_precise else row.on_arrays
        return sympy.Function(name)(*args)

    body = body.replace(lambda part: special_call(part) is not None, by_table)
    libraries = ["mpmath"] if is_precise else ["scipy", "numpy"]
    return sympy.lambdify(variables, body, modules=[special, *libraries], dummify=True)


def _uncomputable(body: sympy.Basic) -> list[str]:
    """The names of the operations in it that are neither built in nor special functions."""
    operations = body.atoms(sympy.Function, sympy.Derivative, sympy.Integral, sympy.Sum)
    return sorted(
        type(part).__name__
        for part in operations
        if not (type(part) in _BY_HEAD or special_call(part))
        and not isinstance(part, Defined | sympy.Piecewise)
    )


@dataclass(frozen=True)
class Primitive:
    """A primitive is an operation that formulas may use.

    Only `name` and `form` are needed. `domain` is a condition on the arguments, `inverse` undoes
    a function of one argument on its principal branch, and `direction` is 1 or -1 if it rises or
    falls on all of its domain. `cost` is its share of a formula's description length.

    The rest serves intervals and monotonicity. It falls before `trough` and rises after it, its
    values lie within `image`, it is unbounded only where `pole` is zero, and `is_exact` says that
    it never rounds. A composite primitive needs none of these: they follow from its `definition`.

    >>> x = sympy.Symbol("x")
    >>> logistic = Primitive("logistic", Lambda(x, 1 / (1 + sympy.exp(-x))))
    >>> float(logistic.partials[0](0.0))
    0.25
    """

    name: str
    form: Lambda
    cost: float = 2.0
    domain: Lambda | None = None
    inverse: Lambda | None = None
    parity: Literal["odd", "even"] | None = None
    direction: Literal[1, -1] | None = None
    period: sympy.Expr | None = None
    trough: float | None = None
    image: tuple[float, float] = (-math.inf, math.inf)
    pole: Lambda | None = None
    is_exact: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def arity(self) -> int:
        return len(self.form.variables)

    @cached_property
    def head(self) -> type | None:
        """The class of its nodes, or None if it is spelled with sums, products and powers."""
        body = self.form.expr
        if self.name in _ARITHMETIC and self == BUILT_IN[self.name]:
            return None
        if body.args == self.form.variables and not isinstance(body, Add | Mul | Pow):
            return type(body)
        return _defined_head(self.name, self.form)

    @cached_property
    def definition(self) -> Lambda | None:
        """The same function in terms of others, for one that has no rules of its own."""
        if self.head is None or issubclass(self.head, Defined):
            return self.form
        if self.head in _BY_HEAD:
            return None
        for basis in (sympy.cos, sympy.log, sympy.exp, sympy.erf, sympy.gamma):
            body = self.form.expr.rewrite(basis)
            heads = {type(call) for call in body.atoms(sympy.Function)}
            if heads <= _BY_HEAD.keys() and not body.has(sympy.I, sympy.Sum, sympy.Integral):
                return Lambda(self.form.variables, body)
        return None

    @cached_property
    def derivatives(self) -> tuple[Lambda, ...]:
        """SymPy's partial derivative in each argument, taken on the real line."""
        variables = self.form.variables
        if self.form.expr.has(sympy.Piecewise):
            return tuple(
                Lambda(variables, branchwise_derivative(self.form.expr, v)) for v in variables
            )
        real = sympy.symbols(f"a:{self.arity}", real=True)
        body = self.form(*real)
        return tuple(Lambda(real, smooth_part(slope_between_jumps(body, v))) for v in real)

    @cached_property
    def evaluate(self) -> Callable[..., Any]:
        """The function on NumPy arrays."""
        return _lambdify(self.form.variables, self.form.expr)

    @cached_property
    def evaluate_precisely(self) -> Callable[..., Any]:
        """The function on mpmath's numbers, at its working precision."""
        return _lambdify(self.form.variables, self.form.expr, is_precise=True)

    @cached_property
    def partials(self) -> tuple[Callable[..., Any], ...]:
        """The partial derivatives, as functions on arrays."""
        if not any(map(special_call, self.form.expr.atoms(sympy.Function))):
            return tuple(_lambdify(*partial.args) for partial in self.derivatives)
        known = (None if _uncomputable(p.expr) else _lambdify(*p.args) for p in self.derivatives)
        return tuple(with_differences(self.evaluate, *entry) for entry in enumerate(known))

    @cached_property
    def is_defined_at(self) -> Callable[..., Any] | None:
        """The `domain` as a function on arrays, or None if it is all numbers."""
        return None if self.domain is None else _lambdify(self.domain.variables, self.domain.expr)

    @cached_property
    def invert(self) -> Callable[..., Any] | None:
        """The `inverse` as a function on arrays, or None if there is none."""
        inverse = self.inverse
        return None if inverse is None else _lambdify(inverse.variables, inverse.expr)


def _unary(name: str, body: sympy.Expr, cost: float = 2.0, **rules: Any) -> Primitive:
    for rule in rules.keys() & {"domain", "inverse", "pole"}:
        rules[rule] = Lambda(_x, rules[rule])
    return Primitive(name, Lambda(_x, body), cost, **rules)


def _binary(
    name: str, body: sympy.Expr, cost: float, domain: Any = None, **rules: Any
) -> Primitive:
    condition = None if domain is None else Lambda((_x, _y), domain)
    return Primitive(name, Lambda((_x, _y), body), cost, condition, **rules)


_WHOLE = sympy.Eq(sympy.floor(_y), _y)
_UNIT_INTERVAL = (_x >= -1) & (_x <= 1)
_CUBE_ROOT = sympy.sign(_x) * sympy.Abs(_x) ** sympy.Rational(1, 3)
_WITHIN_ONE, _NOT_NEGATIVE = (-1.0, 1.0), (0.0, math.inf)
_PI_ABOVE = math.nextafter(math.pi, math.inf)
_RIGHT_ANGLES = (-_PI_ABOVE / 2, _PI_ABOVE / 2)
_SPECIAL_COST = 3.0  # As for erf and gamma.
_ARITHMETIC = frozenset({"add", "sub", "mul", "div", "pow", "sqrt", "square", "cube"})

BUILT_IN: dict[str, Primitive] = {
    primitive.name: primitive
    for primitive in (
        _binary("add", _x + _y, 1),
        _binary("sub", _x - _y, 1),
        _binary("mul", _x * _y, 1),
        _binary("div", _x / _y, 1, sympy.Ne(_y, 0)),
        _binary("pow", _x**_y, 2, (_x > 0) | (sympy.Ne(_x, 0) & _WHOLE) | ((_x >= 0) & (_y >= 0))),
        _unary("sqrt", sympy.sqrt(_x), 1, domain=_x >= 0, inverse=_x**2, direction=1),
        _unary("square", _x**2, 1, inverse=sympy.sqrt(_x), parity="even"),
        _unary("cube", _x**3, 1, inverse=_CUBE_ROOT, parity="odd", direction=1),
        _unary("cbrt", _CUBE_ROOT, inverse=_x**3, parity="odd", direction=1),
        _unary("exp", sympy.exp(_x), inverse=sympy.log(_x), direction=1, image=_NOT_NEGATIVE),
        _unary("log", sympy.log(_x), domain=_x > 0, inverse=sympy.exp(_x), direction=1, pole=_x),
        _unary(
            "sin",
            sympy.sin(_x),
            inverse=sympy.asin(_x),
            parity="odd",
            period=2 * sympy.pi,
            image=_WITHIN_ONE,
        ),
        _unary(
            "cos",
            sympy.cos(_x),
            inverse=sympy.acos(_x),
            parity="even",
            period=2 * sympy.pi,
            image=_WITHIN_ONE,
        ),
        _unary(
            "tan",
            sympy.tan(_x),
            3,
            domain=sympy.Ne(sympy.cos(_x), 0),
            inverse=sympy.atan(_x),
            parity="odd",
            period=sympy.pi,
            pole=sympy.cos(_x),
        ),
        _unary(
            "asin",
            sympy.asin(_x),
            3,
            domain=_UNIT_INTERVAL,
            inverse=sympy.sin(_x),
            parity="odd",
            direction=1,
            image=_RIGHT_ANGLES,
        ),
        _unary(
            "acos",
            sympy.acos(_x),
            3,
            domain=_UNIT_INTERVAL,
            inverse=sympy.cos(_x),
            direction=-1,
            image=(0.0, _PI_ABOVE),
        ),
        _unary(
            "atan",
            sympy.atan(_x),
            3,
            inverse=sympy.tan(_x),
            parity="odd",
            direction=1,
            image=_RIGHT_ANGLES,
        ),
        _unary("sinh", sympy.sinh(_x), 3, inverse=sympy.asinh(_x), parity="odd", direction=1),
        _unary(
            "cosh",
            sympy.cosh(_x),
            3,
            inverse=sympy.acosh(_x),
            parity="even",
            trough=0.0,
            image=(1.0, math.inf),
        ),
        _unary(
            "tanh",
            sympy.tanh(_x),
            3,
            inverse=sympy.atanh(_x),
            parity="odd",
            direction=1,
            image=_WITHIN_ONE,
        ),
        _unary("abs", sympy.Abs(_x), parity="even", trough=0.0, image=_NOT_NEGATIVE, is_exact=True),
        _unary("sign", sympy.sign(_x), parity="odd", direction=1, image=_WITHIN_ONE, is_exact=True),
        _unary(
            "erf",
            sympy.erf(_x),
            3,
            inverse=sympy.erfinv(_x),
            parity="odd",
            direction=1,
            image=_WITHIN_ONE,
        ),
        _unary(
            "gamma",
            sympy.gamma(_x),
            3,
            domain=(_x > 0) | sympy.Ne(sympy.floor(_x), _x),
            pole=sympy.Abs(sympy.sin(sympy.pi * _x)) + sympy.Max(_x, 0),
        ),
        _binary("min", sympy.Min(_x, _y), 2, direction=1, is_exact=True),
        _binary("max", sympy.Max(_x, _y), 2, direction=1, is_exact=True),
    )
}

# Koza's operators that are defined everywhere, and his conditional on numbers.
PROTECTED: dict[str, Primitive] = {
    primitive.name: primitive
    for primitive in (
        _binary("protected_div", sympy.Piecewise((1, sympy.Eq(_y, 0)), (_x / _y, True)), 2),
        _unary("protected_log", sympy.Piecewise((0, sympy.Eq(_x, 0)), (sympy.log(abs(_x)), True))),
        _unary("protected_sqrt", sympy.sqrt(abs(_x))),
        Primitive(
            "iflte", Lambda((_x, _y, _u, _v), sympy.Piecewise((_u, _x <= _y), (_v, True))), 3
        ),
    )
}
_NAMED = BUILT_IN | PROTECTED

DEFAULT_NAMES = (
    *("add", "sub", "mul", "div", "pow", "sqrt"),
    *("exp", "log", "sin", "cos", "tanh", "asin", "acos", "atan"),
)
_ALIASES = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "div", "**": "pow", "^": "pow", "power": "pow"},
    **{"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"},
    **{"pdiv": "protected_div", "plog": "protected_log", "psqrt": "protected_sqrt"},
}
_BY_HEAD: dict[type | None, Primitive] = {
    **{primitive.head: primitive for primitive in BUILT_IN.values() if primitive.head},
    **{Add: BUILT_IN["add"], Mul: BUILT_IN["mul"], Pow: BUILT_IN["pow"]},
}

PrimitiveLike: TypeAlias = str | Lambda | Primitive | Callable[..., sympy.Expr]


@lru_cache(maxsize=1024)
def primitive_of(head: Any, arity: int) -> Primitive:
    """The record for a node's class. One is derived for any other SymPy function."""
    if head in _BY_HEAD:
        return _BY_HEAD[head]
    if issubclass(head, Defined):
        return Primitive(head.__name__, head.definition)
    if (row := special_of(head, arity)) is not None:
        return _special_primitive(row)
    variables = sympy.symbols(f"a:{arity}")
    return Primitive(head.__name__, Lambda(variables, head(*variables)))


def outermost_call(expr: sympy.Expr) -> tuple[Primitive, Sequence[sympy.Expr]]:
    """The record of an expression's outermost operation, and its arguments.

    SymPy's `hyper` holds its parameters in tuples, and here they are arguments like any other.
    """
    row, args = special_call(expr) or (None, expr.args)
    return _special_primitive(row) if row else primitive_of(expr.func, len(args)), args


@cache
def _special_primitive(row: SpecialFunction) -> Primitive:
    stated = {"domain": row.domain, "pole": row.pole}
    rules = {k: Lambda(row.variables, rule(*row.variables)) for k, rule in stated.items() if rule}
    form = Lambda(row.variables, row.call(*row.variables))
    return Primitive(row.name, form, **{"cost": _SPECIAL_COST, **rules, **row.rules})


def primitives_named(name: str) -> tuple[Primitive, ...]:
    """The records that a name can stand for, those with fewer arguments first; perhaps none.

    >>> [primitive.form.expr for primitive in primitives_named("LambertW")]
    [LambertW(x), LambertW(x, k)]
    """
    built_in = _ALIASES.get(name.lower(), name.lower())
    if built_in in _NAMED:
        return (_NAMED[built_in],)
    return tuple(
        _known_as(form) or Primitive(proper, form, _SPECIAL_COST)
        for proper, form in forms_named(name)
    )


def _known_as(form: Lambda) -> Primitive | None:
    """The record of the built-in primitive or special function that a definition spells."""
    if (call := special_call(form.expr)) and call[1] == form.variables:
        return _special_primitive(call[0])
    return next((p for p in BUILT_IN.values() if is_same_form(p.form, form)), None)


def resolve_primitives(wanted: Iterable[PrimitiveLike] | None = None) -> tuple[Primitive, ...]:
    """The records for names, SymPy's functions, `Lambda`s and `Primitive`s; the default for None.

    >>> [primitive.name for primitive in resolve_primitives(["+", "*", "Abs"])]
    ['add', 'mul', 'abs']
    """
    if wanted is None:
        wanted = DEFAULT_NAMES
    if isinstance(wanted, str | Lambda) or not isinstance(wanted, Iterable):
        raise TypeError(f"primitives must be a list, such as ['+', '*', 'sin'], not {wanted!r}")
    found = tuple(dict.fromkeys(resolve_primitive(item, i) for i, item in enumerate(wanted)))
    if not found:
        raise ValueError("primitives is empty; leave it out to get the default set")
    return found


def resolve_primitive(item: PrimitiveLike, position: int) -> Primitive:
    """The record for one item. A `Lambda` is named after its `position` in the list."""
    name = getattr(item, "__name__", "")
    if name and getattr(sympy, name, None) is item:
        item = name
    if isinstance(item, str):
        if found := primitives_named(item.strip()):
            return found[0]
        raise ValueError(
            f"unknown primitive {item!r}; {refusal(item.strip(), list(_NAMED))}, "
            "or give your own as a SymPy Lambda"
        )
    if isinstance(item, Lambda):
        item = _known_as(item) or Primitive(f"f{position}", item)
    if not isinstance(item, Primitive) or not isinstance(item.form, Lambda):
        raise TypeError(
            f"a primitive is a name, a SymPy function or Lambda, or a Primitive, not {item!r}"
        )
    if item not in primitives_named(item.name):
        _probe(item)
    return item


def is_same_form(first: Lambda, second: Lambda) -> bool:
    """Whether two definitions differ only in the names of their arguments."""
    same_arity = len(first.variables) == len(second.variables)
    return same_arity and second(*first.variables) == first.expr


def _probe(primitive: Primitive) -> None:
    """Fail now, and not deep in a search, if a user's primitive cannot be computed."""
    label = f"primitive {primitive.name!r} ({primitive.form.expr})"
    if primitive.form.free_symbols:
        stray = ", ".join(sorted(map(str, primitive.form.free_symbols)))
        raise ValueError(f"{label} depends on {stray}, which is not among its arguments")
    if not primitive.form.expr.free_symbols:
        raise ValueError(f"{label} does not depend on any argument")
    # Both signs and several sizes, so that nearly any domain holds one of them.
    points = np.array([-7.3, -1.4, -0.6, 0.2, 0.7, 1.3, 2.9, 11.0, 150.0])
    arguments = [np.roll(points, shift) for shift in range(primitive.arity)]
    arguments = [np.r_[argument, np.round(argument)] for argument in arguments]  # For orders.
    try:
        with np.errstate(all="ignore"):
            outputs = [f(*arguments) for f in (primitive.evaluate, *primitive.partials)]
    except Exception as error:
        if lacking := _uncomputable(primitive.form.expr):
            reason = f"{lacking[0]} is not a real function that SymPy and SciPy share"
            raise ValueError(f"{label} cannot be computed, as {reason}") from None
        raise ValueError(f"{label} or its derivative cannot be computed: {error}") from error
    if not np.any(np.isfinite(outputs[0]) & (np.imag(outputs[0]) == 0)):
        raise ValueError(f"{label} has no real value at any trial point")
