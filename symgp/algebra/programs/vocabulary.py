"""A vocabulary gives each of a user's primitives and terminals its type."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import sympy
from sympy import Lambda, Piecewise, Symbol
from sympy.core.relational import Relational
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import BooleanAtom

from symgp.algebra.primitives import Primitive, PrimitiveLike, is_same_form, resolve_primitive
from symgp.algebra.programs.grammar import KINDS, Kind, Operation, Terminal
from symgp.algebra.programs.logic import is_logical, predicate_head

_x, _y, _z = sympy.symbols("x y z")
_CONNECTIVES = {
    name: Operation(name, (bool,) * arity, bool, head)
    for name, head, arity in (
        *(("and", sympy.And, 2), ("or", sympy.Or, 2), ("not", sympy.Not, 1)),
        *(("nand", sympy.Nand, 2), ("nor", sympy.Nor, 2), ("xor", sympy.Xor, 2)),
        ("ite", sympy.ITE, 3),
    )
}
_RELATIONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_FORMS = {
    "if": Lambda((_x, _y, _z), Piecewise((_y, _x), (_z, True))),
    **{name: Lambda((_x, _y), sympy.Rel(_x, _y, sign)) for name, sign in _RELATIONS.items()},
}
_ALIASES = {
    **{sign: name for name, sign in _RELATIONS.items()},
    **{"&": "and", "|": "or", "~": "not", "if-then-else": "if", "if_then_else": "if"},
}


@dataclass(frozen=True)
class Vocabulary:
    """A vocabulary is a program's typed operations and terminals, and the kind that it returns.

    >>> Vocabulary.of(["+", "<", "and"], [Symbol("x"), 1]).returns
    <class 'bool'>
    """

    operations: tuple[Operation, ...]
    terminals: tuple[Terminal, ...]
    returns: Kind

    @classmethod
    def of(
        cls,
        primitives: Iterable[PrimitiveLike],
        terminals: Iterable[Any],
        boolean: Iterable[Symbol | str] | None = None,
        returns: Kind | None = None,
    ) -> Vocabulary:
        """The vocabulary of what a user lists.

        Without `boolean`, symbols are truth values if no primitive computes with numbers.

        Without `returns`, a program is a truth value if it can be one and no primitive turns
        truth values into numbers.
        """
        if returns is not None and returns not in KINDS:
            raise ValueError(f"returns must be float or bool, not {returns!r}")
        listed = _listed("primitives", primitives, "['and', 'or', 'not']")
        operations = list(dict.fromkeys(_operation(item, i) for i, item in enumerate(listed)))
        if twice := _repeated([operation.name for operation in operations]):
            raise ValueError(f"two different primitives are named {twice[0]!r}")
        choice = _operation("if", 0)
        computes = any(float in (*o.takes, o.gives) for o in operations if o != choice)
        leaves = _terminals(_listed("terminals", terminals, "[x, y, 1]"), boolean, not computes)
        if not computes and all(leaf.kind is bool for leaf in leaves):
            operations = [_CONNECTIVES["ite"] if o == choice else o for o in operations]
        decides = any(o.gives is bool for o in operations)
        uses_decisions = any(o.gives is float and bool in o.takes for o in operations)
        default = bool if decides and not uses_decisions else float
        return cls(tuple(operations), leaves, returns or default)


def _listed(name: str, items: Any, example: str) -> list[Any]:
    """The items of an argument that must be a list with something in it."""
    if isinstance(items, str | set | frozenset) or not isinstance(items, Iterable):
        raise TypeError(f"{name} must be a list, such as {example}, not {items!r}")
    if not (listed := list(items)):
        raise ValueError(f"{name} is empty")
    return listed


def _repeated(names: list[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _operation(item: PrimitiveLike, position: int) -> Operation:
    """The typed operation for a name, a `Lambda` or a `Primitive`."""
    if isinstance(item, str):
        name = item.strip().lower()
        name = _ALIASES.get(name, name)
        if name in _CONNECTIVES:
            return _CONNECTIVES[name]
        if name in _FORMS:
            return _logical(Primitive(name, _FORMS[name]))
        try:
            return Operation.of(resolve_primitive(item, position))
        except ValueError as error:
            logical = ", ".join([*_CONNECTIVES, "if", *_RELATIONS.values()])
            raise ValueError(f"{error}; the logical ones are {logical}") from None
    primitive = Primitive(f"f{position}", item) if isinstance(item, Lambda) else item
    if isinstance(primitive, Primitive) and isinstance(primitive.form, Lambda):
        body = primitive.form.expr
        if not isinstance(body, sympy.Expr) or any(k is bool for _, k in _uses(body, float)):
            return _logical(primitive)
    return Operation.of(resolve_primitive(item, position))


def _logical(primitive: Primitive) -> Operation:
    """The operation for a primitive that takes or gives truth values, typed by its body."""
    name, form = primitive.name, primitive.form
    label = f"primitive {name!r} ({form.expr})"
    if stray := sorted(map(str, form.free_symbols)):
        raise ValueError(f"{label} depends on {', '.join(stray)}, which is not among its arguments")
    gives = float if isinstance(form.expr, sympy.Expr) else bool
    uses = set(_uses(form.expr, gives))
    if not uses:
        raise ValueError(f"{label} does not depend on any argument")
    for variable in form.variables:
        if {(variable, float), (variable, bool)} <= uses:
            raise ValueError(f"{label} uses {variable} both as a number and as a truth value")
    unused = float if any(kind is float for _, kind in uses) else bool
    kind_of = dict(uses)
    takes = tuple(kind_of.get(variable, unused) for variable in form.variables)
    for known in _CONNECTIVES.values():
        variables = form.variables
        if known.takes == takes and is_same_form(form, Lambda(variables, known.head(*variables))):
            return known
    head = primitive.head if gives is float else predicate_head(name, form)
    return Operation(name, takes, gives, head)


def _uses(expr: sympy.Basic, kind: Kind) -> Iterator[tuple[Symbol, Kind]]:
    """Each symbol, with the kind that its place calls for."""
    if expr.is_Symbol:
        yield expr, kind
    elif isinstance(expr, ExprCondPair):
        yield from _uses(expr.expr, float)
        yield from _uses(expr.cond, bool)
    else:
        is_connective = is_logical(type(expr)) and not isinstance(expr, Relational)
        for arg in expr.args:
            yield from _uses(arg, bool if is_connective else float)


def _terminals(
    items: list[Any], boolean: Iterable[Symbol | str] | None, is_logic_only: bool
) -> tuple[Terminal, ...]:
    items = [Symbol(item) if isinstance(item, str) else item for item in items]
    names = [symbol.name for symbol in dict.fromkeys(i for i in items if isinstance(i, Symbol))]
    if twice := _repeated(names):
        raise ValueError(f"two different terminals are named {twice[0]!r}")
    if boolean is None:
        truths = names if is_logic_only else []
    else:
        given = [boolean] if isinstance(boolean, str | Symbol) else boolean
        truths = [getattr(item, "name", item) for item in given]
    for name in truths:
        if name not in names:
            raise ValueError(f"boolean names {name!r}, but the symbols are {', '.join(names)}")
    return tuple(_terminal(item, truths) for item in items)


def _terminal(item: Any, truths: list[str]) -> Terminal:
    if isinstance(item, Symbol):
        if item.name in truths and item.is_zero is not None:
            raise ValueError(f"the assumptions of {item} fix its truth value; use a plain Symbol")
        return Terminal(item, bool if item.name in truths else float)
    is_drawn = callable(item) and not isinstance(item, sympy.Basic | type)
    value = item(np.random.default_rng(0)) if is_drawn else item
    if isinstance(value, bool | np.bool_ | BooleanAtom):
        return Terminal(item if is_drawn else sympy.sympify(bool(value)), bool)
    if not isinstance(value, Real) and not (isinstance(value, sympy.Expr) and value.is_number):
        raise TypeError(
            "a terminal is a symbol, a number, True, False, or a function of a NumPy Generator "
            f"that draws a constant, not {value!r}"
        )
    number = sympy.sympify(value, strict=True)
    if not number.is_real:
        raise ValueError(f"a constant must be a finite real number, not {value!r}")
    return Terminal(item if is_drawn else number, float)
