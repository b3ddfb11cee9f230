"""Naming the parts that a formula repeats, so that each is shown once."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, combinations, count

import sympy

from symgp.algebra.printing import about_origin
from symgp.algebra.programs.program import Program
from symgp.inference.description_length import SHORT_DIGITS
from symgp.report.substitution import substituted

LETTERS = "uvwzgh"
"""Parts are named by the first of these that is free."""
# A shorter part, such as sin(x) or x - y, is read as quickly as a name.
_SHORTEST_PART = 3
# So is a bare product of powers, unless it comes this often.
_USES_OF_A_PRODUCT = 3
# The time to compare all sums grows quadratically, and nobody reads a larger formula.
_MOST_NODES = 600


def with_definitions(expr: sympy.Expr, taken: Iterable[str] = ()) -> Program:
    """The formula with a name for each repeated part, where that makes it shorter.

    No name looks like one of the formula's own, or like one that is `taken`.

    >>> from symgp import parse
    >>> print(with_definitions(parse("(x + exp(1/x))*(sqrt(x)*(x + exp(1/x)) + log(x))")))
    u = x + exp(1/x)
    main = u*(u*sqrt(x) + log(x))
    """
    main = sympy.Dummy()
    sides = {main: expr}
    is_readable = all(place < _MOST_NODES for place, _ in enumerate(sympy.preorder_traversal(expr)))
    while is_readable and (shorter := _with_one_more(sides)):
        sides = shorter
    order = list(_in_order_of_use(main, sides))[:-1]
    if not order:
        return Program((), (expr,))
    own = [node.name if node.is_Symbol else type(node).__name__ for node in _parts([expr])]
    names = dict(zip(order, _names(len(order), [*taken, *own]), strict=True))
    definitions = (
        (name.name, sympy.Lambda((), substituted(sides[part], names)))
        for part, name in names.items()
    )
    return Program(tuple(definitions), (substituted(sides[main], names),))


def _with_one_more(
    sides: dict[sympy.Dummy, sympy.Expr],
) -> dict[sympy.Dummy, sympy.Expr] | None:
    """The right-hand sides with a name for the part that saves most, if any part saves."""
    name, uses = sympy.Dummy(), _parts(sides.values())
    savings = {part: _saving(part, name, uses) for part in dict.fromkeys(_candidates(uses))}
    for part in sorted(savings, key=savings.__getitem__, reverse=True):
        if savings[part] <= 0:
            break
        shorter = {left: _named(right, part, name) for left, right in sides.items()} | {name: part}
        after = _parts(shorter.values())
        are_all_repeated = all(after[left] > 1 for left in list(shorter)[1:])
        # The list of constants goes by how origins are printed in the whole formula.
        if are_all_repeated and _with_origins(after) == _with_origins(uses):
            return shorter
    return None


def _parts(exprs: Iterable[sympy.Basic]) -> Counter[sympy.Basic]:
    return Counter(chain.from_iterable(map(sympy.preorder_traversal, exprs)))


def _candidates(uses: Counter[sympy.Basic]) -> Iterator[sympy.Expr]:
    """The parts that come again, and what two sums or two products have in common."""
    for part, times in uses.items():
        is_reciprocal = part.is_Pow and part.exp == -1
        if times > 1 and isinstance(part, sympy.Expr) and part.args and not is_reciprocal:
            yield _product(part.args) if part.is_Mul else part
    for first, second in combinations((part for part in uses if part.is_Mul), 2):
        if len(shared := [factor for factor in first.args if factor in second.args]) > 1:
            yield _product(shared)
    for first, second in combinations((part for part in uses if part.is_Add), 2):
        ours, theirs, by_ratio = _coefficients(first), _coefficients(second), defaultdict(list)
        for term in filter(theirs.__contains__, ours):
            by_ratio[ours[term] / theirs[term]].append(term)
        for terms in by_ratio.values():
            for side in (first, second) if len(terms) > 1 else ():
                shared = [term for term in side.args if term.as_coeff_Mul()[1] in terms]
                yield sympy.Add(*shared, evaluate=False)


def _product(factors: Sequence[sympy.Expr]) -> sympy.Expr:
    """The product without a minus sign, which is better left outside a definition."""
    return sympy.Mul(*(factor for factor in factors if factor != -1), evaluate=False)


@lru_cache(maxsize=_MOST_NODES)
def _coefficients(total: sympy.Expr) -> dict[sympy.Expr, sympy.Number]:
    pairs = (term.as_coeff_Mul() for term in total.args)
    return {term: number for number, term in pairs if number.is_finite and not number.is_zero}


def _saving(part: sympy.Expr, name: sympy.Dummy, uses: Counter[sympy.Basic]) -> int:
    """How many symbols a name for the part would save, counting those of its definition."""
    if _length(part) < _SHORTEST_PART or not part.free_symbols:
        return 0
    hosts = {host: short for host in uses if (short := _in_place(host, part, name)) is not None}
    is_bare = all(factor.as_base_exp()[0].is_Atom for factor in sympy.Mul.make_args(part))
    is_bare &= not part.has(sympy.exp)
    if sum(uses[host] for host in hosts) < (_USES_OF_A_PRODUCT if is_bare else 2):
        return 0
    saved = sum(uses[host] * (_length(host) - _length(short)) for host, short in hosts.items())
    return saved - _length(part) - 1


@lru_cache(maxsize=_MOST_NODES)
def _length(expr: sympy.Basic) -> int:
    """The count of names and numbers. A sign is none, and a long float counts twice."""
    if expr.is_Float:
        return 1 + (float(f"{float(expr):.{SHORT_DIGITS}g}") != float(expr))
    if expr.is_Add or expr.is_Pow:
        return sum(map(_length, expr.args))
    if expr.is_Mul:
        factors = (f.base if f.is_Pow and f.exp == -1 else f for f in expr.args if f != -1)
        return sum(map(_length, factors))
    return 1 + sum(map(_length, expr.args))


def _in_place(host: sympy.Basic, part: sympy.Expr, name: sympy.Dummy) -> sympy.Expr | None:
    """The host with a name for the part, if that is all of it or some of its terms or factors."""
    if host == part:
        return name
    if host.is_Mul and part.is_Mul and set(part.args) <= set(host.args):
        others = (factor for factor in host.args if factor not in part.args)
        return sympy.Mul(*others, name, evaluate=False)
    if host.is_Add and part.is_Add and (multiple := _multiple(host, part)) is not None:
        others = (term for term in host.args if term.as_coeff_Mul()[1] not in _coefficients(part))
        return sympy.Add(*others, multiple * name, evaluate=False)
    return None


def _multiple(host: sympy.Expr, part: sympy.Expr) -> sympy.Number | None:
    """The number of times that a sum holds another, if no float must change to show that."""
    ours, theirs = _coefficients(host), _coefficients(part)
    if len(theirs) < len(part.args) or not theirs.keys() <= ours.keys():
        return None
    multiples = [sympy.S.One, sympy.S.NegativeOne]
    if all(n.is_Rational and (ours[term].is_Rational or abs(n) == 1) for term, n in theirs.items()):
        multiples += [ours[term] / number for term, number in theirs.items()]
    return next((m for m in multiples if all(m * n == ours[t] for t, n in theirs.items())), None)


def _named(expr: sympy.Expr, part: sympy.Expr, name: sympy.Dummy) -> sympy.Expr:
    """The expression with the name for each use of the part, which may lie within another use."""
    while hosts := {
        host: short for host in _parts([expr]) if (short := _in_place(host, part, name)) is not None
    }:
        expr = substituted(expr, hosts)
    return expr


def _with_origins(parts: Iterable[sympy.Basic]) -> set[sympy.Basic]:
    """The arguments that are printed as `b*(x - origin)`."""
    arguments = (arg for part in parts if part.is_Function for arg in part.args if arg.is_Add)
    return {argument for argument in arguments if about_origin(argument) is not argument}


def _in_order_of_use(
    name: sympy.Dummy, sides: dict[sympy.Dummy, sympy.Expr]
) -> dict[sympy.Dummy, None]:
    """The names that a side needs, each after those that it needs itself; and last its own."""
    order: dict[sympy.Dummy, None] = {}
    for part in filter(sides.__contains__, _parts([sides[name]])):
        order |= _in_order_of_use(part, sides)
    return order | {name: None}


def _names(number: int, taken: Sequence[str]) -> list[sympy.Symbol]:
    """One letter, or u1, u2, ... for several."""
    stem = next(free_stems(LETTERS, taken))
    return [sympy.Symbol(f"{stem}{place + 1 if number > 1 else ''}") for place in range(number)]


def free_stems(letters: str, taken: Iterable[str]) -> Iterator[str]:
    """The letters that start no name such as u or u_0; and then the first doubled, and so on."""
    stems = {re.split("[^A-Za-z]", name)[0] for name in taken}
    options = chain(letters, (letters[0] * times for times in count(2)))
    return (option for option in options if option not in stems)
