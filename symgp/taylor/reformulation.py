"""An easier problem whose answer gives the answer to the original one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.primitives import Primitive
from symgp.semantics.dataset import DISTANT_ORIGIN, Dataset
from symgp.semantics.derivation import Hint, Route
from symgp.semantics.values import evaluate

# Stands in a template for the answer to the easier problem.
ANSWER = sympy.Dummy("answer", dummy_index=1)
_U = sympy.Symbol("u")
# The powers that are tried as outer functions.
_POWERS = [
    Primitive(
        "power", sympy.Lambda(_U, _U**exponent), inverse=sympy.Lambda(_U, _U ** (1 / exponent))
    )
    for exponent in map(sympy.Rational, ("-1", "1/2", "-1/2", "2", "-2", "3", "-3"))
]

# New variables, and a factor to divide the target by.
Change = tuple[tuple[sympy.Expr, ...], sympy.Expr]


@dataclass(frozen=True, eq=False)
class Reformulation:
    """A reformulation is a regression problem in new variables, or for a transformed target.

    `data`'s symbols stand for `variables`, and the original target is `template` of its target.
    Both are written in the original symbols. `stretch` is the derivative of the original target in
    this one, on each row. `inverse`, where it is known, gives values for the original symbols that
    turn a formula for the original target into one for this. `changes` are the changes of variables
    that led here, and `route` is what users are told of the way.
    """

    data: Dataset
    variables: tuple[sympy.Expr, ...]
    template: sympy.Expr = ANSWER
    stretch: np.ndarray | float = 1.0
    inverse: tuple[tuple[sympy.Symbol, sympy.Expr], ...] | None = None
    changes: tuple[Change, ...] = ()
    route: Route = field(default_factory=Route)

    @classmethod
    def identity(cls, data: Dataset) -> Reformulation:
        return cls(data, data.symbols, inverse=())

    def express(self, formula: sympy.Expr, builder: Builder) -> sympy.Expr:
        """A formula for the original target, as one for this problem."""
        assert self.inverse is not None
        if not self.inverse:
            return formula
        bound = {builder.intern(symbol): builder.intern(value) for symbol, value in self.inverse}
        return builder.substitute(builder.intern(formula), bound).expr

    def without_constants(self) -> Reformulation:
        """The problem without the variables that do not vary, unless that would leave none."""
        data, builder = self.data, Builder()
        varies = np.ptp(data.columns, axis=1) > 0
        if varies.all() or not varies.any() or self.inverse is None:
            return self
        # The variables that stay move up to the first symbols, and the others become their values.
        symbols, renamed = iter(data.symbols), {}
        for symbol, stays, column in zip(data.symbols, varies, data.columns, strict=True):
            meaning = builder.intern(next(symbols)) if stays else builder.number(float(column[0]))
            renamed[builder.intern(symbol)] = meaning
        inverse = self.inverse or zip(data.symbols, data.symbols, strict=True)
        return replace(
            self,
            data=replace(
                data,
                symbols=data.symbols[: varies.sum()],
                columns=data.columns[varies],
                errors=None,
            ),
            variables=tuple(compress(self.variables, varies)),
            inverse=tuple(
                (s, builder.substitute(builder.intern(e), renamed).expr) for s, e in inverse
            ),
        )

    def restore(self, answer: sympy.Expr, builder: Builder) -> Interned:
        """The formula for the original target, given one for this problem."""
        inner = {builder.intern(ANSWER): self._in_original_symbols(answer, builder)}
        return builder.substitute(builder.intern(self.template), inner)

    def _in_original_symbols(self, expr: sympy.Expr, builder: Builder) -> Interned:
        pairs = zip(self.data.symbols, self.variables, strict=True)
        bound = {builder.intern(symbol): builder.intern(meaning) for symbol, meaning in pairs}
        return builder.substitute(builder.intern(expr), bound)

    def with_variables(
        self,
        variables: Sequence[sympy.Expr],
        factor: sympy.Expr = sympy.S.One,
        hint: Hint | None = None,
    ) -> Reformulation | None:
        """The target over `factor` as a function of new variables, if all are finite."""
        data, builder = self.data, Builder()
        table = np.array([evaluate(e, data.names, data.columns) for e in (factor, *variables)])
        with np.errstate(all="ignore"):
            target = data.target / table[0]
        if not (np.isfinite(table).all() and np.isfinite(target).all()):
            return None
        symbols = data.symbols[: len(variables)]
        reduced = Dataset(symbols, table[1:], target, data.weights, repeats=data.repeats)
        meanings = tuple(self._in_original_symbols(e, builder).expr for e in variables)
        template = self.restore(factor * ANSWER, builder).expr
        hints = tuple(dict.fromkeys(filter(None, (*self.route.hints, hint))))
        return Reformulation(
            reduced,
            meanings,
            template,
            self.stretch * table[0],
            changes=(*self.changes, (tuple(variables), factor)),
            route=Route(hints, meanings, template),
        )

    def centred(self) -> Reformulation | None:
        """The problem about the middle of each variable whose zero is far off; None if none is."""
        columns, builder = self.data.columns, Builder()
        middles, ranges = (columns.max(axis=1) + columns.min(axis=1)) / 2, np.ptp(columns, axis=1)
        shifts = np.where((np.abs(middles) > DISTANT_ORIGIN * ranges) & (ranges > 0), middles, 0.0)
        pairs = [*zip(map(builder.intern, self.data.symbols), shifts.tolist(), strict=True)]
        forth = [builder.add([x, builder.number(-shift)]).expr for x, shift in pairs]
        problem = self.with_variables(forth) if shifts.any() else None
        if problem is None:
            return None
        problem = replace(problem, route=replace(self.route, is_centred=True))
        if self.inverse is None:
            return problem
        back = {x: builder.add([x, builder.number(shift)]) for x, shift in pairs}
        inverse = self.inverse or zip(self.data.symbols, self.data.symbols, strict=True)
        moved = ((s, builder.substitute(builder.intern(e), back).expr) for s, e in inverse)
        return replace(problem, inverse=tuple(moved))

    def inside(self, outer: Primitive) -> Reformulation | None:
        """The problem of what stands inside an outer function, if the target can be inverted."""
        assert outer.invert is not None
        sign = -1 if self.data.target.max() < 0 else 1
        with np.errstate(all="ignore"):
            target = outer.invert(sign * self.data.target)
            misses = np.abs(outer.evaluate(target) - sign * self.data.target)
            if not (np.all(misses < 1e-7 * self.data.spread) and np.abs(target).max() < 1e150):
                return None
        builder, form = Builder(), sign * outer.form(ANSWER)
        template, route = self.restore(form, builder).expr, replace(self.route, outer=form)
        with np.errstate(all="ignore"):
            stretch = self.stretch * np.nan_to_num(outer.partials[0](target), posinf=0, neginf=0)
        inner = self.data.with_target(target)
        return Reformulation(inner, self.variables, template, stretch, route=route)

    @np.errstate(all="ignore")
    def weighted_as(self, original: np.ndarray) -> Reformulation:
        """The problem with weights under which its errors count as the original problem's would."""
        stretch = np.abs(self.stretch) / (np.median(np.abs(self.stretch)) or 1.0)
        weights = original * np.clip(np.nan_to_num(stretch), 1e-60, 1e60) ** 2
        return replace(self, data=replace(self.data, weights=weights / weights.mean()))

    def peeled(self, language: Language, powers_only: bool = False) -> Iterator[Reformulation]:
        """One problem for each outer function on offer that can be undone on the target.

        The commonest come first. Powers, and exp, need no constant outside them to be known.
        """
        outers = [f for f in _POWERS if language.can_spell(f.form)]
        for function in language.functions.values():
            if function.head is sympy.exp:
                outers.insert(1, function)
            elif function.inverse is not None and not powers_only:
                outers.append(function)
        return (inner for inner in map(self.inside, outers) if inner is not None)
