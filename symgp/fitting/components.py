"""The parts of a formula that have a place and a width, and which parameters set them.

Nothing here knows a Gaussian from a logistic. A component is a part in which parameters and columns
meet nonlinearly, and it is put at a centre, with a width that reaches to an edge, by three rules:

- a sum such as x - m or c + d*x vanishes at the centre;
- each term of a function's argument changes by 1 from the centre to the edge;
- the terms of any other sum, such as (x - m)**2 + g**2 or 1 + (K/x)**n, are equal at the edge.

Each rule is an equation for one parameter, which is solved numerically.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import combinations

import sympy
from sympy import Add

WAVES = (sympy.sin, sympy.cos, sympy.tan)
JUMPS = (sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling)


class Role(Enum):
    """A role is what a parameter does for its component."""

    LOCATION = "location"
    PHASE = "phase"
    SCALE = "scale"
    FREQUENCY = "frequency"
    BALANCE = "balance"


@dataclass(frozen=True)
class Setting:
    """A setting finds a `parameter` from the `part` that holds it, and the `rest` of its sum."""

    role: Role
    parameter: sympy.Symbol
    part: sympy.Expr
    rest: sympy.Expr = sympy.S.Zero


@dataclass(frozen=True)
class Component:
    """A component is a peak, step, wave, decay or the like, along some `columns`.

    Those of its `parameters` that have no setting, such as exponents, are taken to be near 1.
    If it jumps, `jump` is the argument that says where.
    """

    parameters: tuple[sympy.Symbol, ...]
    columns: tuple[sympy.Symbol, ...]
    settings: tuple[Setting, ...]
    jump: sympy.Expr | None

    def having(self, *roles: Role) -> list[Setting]:
        return [setting for setting in self.settings if setting.role in roles]


def components_of(
    expr: sympy.Expr, parameters: Sequence[sympy.Symbol], columns: Sequence[sympy.Symbol]
) -> list[Component]:
    """The components that the parameters can move.

    >>> x, m, s, w, p = sympy.symbols("x m s w p")
    >>> formula = sympy.exp(-((x - m) ** 2) / s**2) + sympy.sin(w * x + p)
    >>> for component in components_of(formula, [m, s, w, p], [x]):
    ...     print({each.parameter: each.role.value for each in component.settings})
    {m: 'location', s: 'scale'}
    {p: 'phase', w: 'frequency'}
    """
    reader = _FormReader(parameters, columns)
    expr = expr.replace(lambda part: isinstance(part, WAVES), _with_angle_in_terms)
    found: list[Component] = []
    candidates = [reader.component(site) for site in reader.sites(expr)]
    for component in sorted(candidates, key=lambda each: -len(each.settings)):
        if not any(set(component.parameters) <= set(other.parameters) for other in found):
            found.append(component)
    return sorted(found, key=lambda each: [parameters.index(p) for p in each.parameters])


def _with_angle_in_terms(wave: sympy.Expr) -> sympy.Expr:
    """The wave with 2*pi*(f*x + p) multiplied out, so that its frequency and phase are terms."""

    def terms(angle: sympy.Expr) -> Iterator[sympy.Expr]:
        for term in Add.make_args(angle):
            factor, rest = term.as_independent(*term.free_symbols, as_Add=False)
            yield from (factor * each for each in terms(rest)) if rest.is_Add else [term]

    return wave.func(Add(*terms(wave.args[0])), evaluate=False)


class _FormReader:
    """A reader of the components in a formula with these parameters and columns."""

    def __init__(self, parameters: Sequence[sympy.Symbol], columns: Sequence[sympy.Symbol]) -> None:
        self._parameters, self._columns = parameters, columns

    def sites(self, expr: sympy.Expr) -> Iterator[sympy.Expr]:
        """The outermost nonlinear parts, unless one holds several along the same column."""
        if not (self._varies(expr) and self._held(expr)):
            return
        inner = list(dict.fromkeys(site for arg in expr.args for site in self.sites(arg)))
        if expr.is_Add or expr.is_Mul or any(map(self._are_apart, combinations(inner, 2))):
            yield from inner
        else:
            yield expr

    def component(self, site: sympy.Expr) -> Component:
        parts = [part for part in sympy.postorder_traversal(site) if self._varies(part)]
        angles = {part.args[0] for part in parts if isinstance(part, WAVES)}
        exponents = [part.exp for part in parts if part.is_Pow and not self._varies(part.exp)]
        taken = {symbol for exponent in exponents for symbol in exponent.free_symbols}
        arguments = {argument for part in parts for argument in self._arguments(part)}
        settings = []
        for part in parts:
            for role, own, rest in self._equations(part, angles):
                # A function's argument has the scale that the function gives it.
                if role is Role.BALANCE and part in arguments:
                    continue
                # A parameter that the rest holds too would be on both sides of the equation.
                if untaken := self._held(own, taken | rest.free_symbols):
                    settings.append(Setting(role, untaken[0], own, rest))
                    taken.add(untaken[0])
        columns = tuple(column for column in self._columns if site.has(column))
        inner = (part.args[0] for part in parts if isinstance(part, (*WAVES, *JUMPS)))
        jump = (
            next((each for each in inner if self._held(each)), None) if site.has(*JUMPS) else None
        )
        return Component(tuple(self._held(site)), columns, tuple(settings), jump)

    def _equations(
        self, part: sympy.Expr, angles: Collection[sympy.Expr]
    ) -> Iterator[tuple[Role, sympy.Expr, sympy.Expr]]:
        """The roles that a part offers, each with the two sides of its equation."""
        if isinstance(part, sympy.Max | sympy.Min):
            part = part.args[0] - part.args[1]
        if part.is_Add:
            varying = Add(*filter(self._varies, part.args))
            if not list(self.sites(varying)):
                yield Role.PHASE if part in angles else Role.LOCATION, part - varying, varying
            yield from ((Role.BALANCE, term, part - term) for term in part.args)
        role = Role.FREQUENCY if isinstance(part, WAVES) else Role.SCALE
        for argument in self._arguments(part):
            terms = filter(self._varies, Add.make_args(argument))
            yield from ((role, term, sympy.S.Zero) for term in terms)

    def _arguments(self, part: sympy.Expr) -> tuple[sympy.Expr, ...]:
        """A function's arguments. A logarithm has no scale, and b**u is exp(u*log(b))."""
        if part.is_Pow and self._varies(part.exp):
            return (part.exp if part.base.is_number else part.exp * sympy.log(part.base),)
        return part.args if part.is_Function and not isinstance(part, sympy.log) else ()

    def _varies(self, expr: sympy.Basic) -> bool:
        return not expr.free_symbols.isdisjoint(self._columns)

    def _held(self, expr: sympy.Basic, taken: Collection[sympy.Basic] = ()) -> list[sympy.Symbol]:
        symbols = expr.free_symbols
        return [each for each in self._parameters if each in symbols and each not in taken]

    def _are_apart(self, pair: tuple[sympy.Expr, sympy.Expr]) -> bool:
        shared = pair[0].free_symbols & pair[1].free_symbols
        return not shared.isdisjoint(self._columns) and shared.isdisjoint(self._parameters)
