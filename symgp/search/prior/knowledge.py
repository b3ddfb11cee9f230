"""Prior knowledge applied to a table: checked against its columns, and enforced on formulas."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import sympy

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.language import Language, Limits
from symgp.algebra.primitives import Primitive, primitive_of, resolve_primitives
from symgp.algebra.printing import text
from symgp.algebra.reading import read_formula
from symgp.algebra.sites import walk
from symgp.inputs.column_units import ColumnUnits
from symgp.inputs.number_units import NumberUnits
from symgp.inputs.unit_reading import read_unit
from symgp.inputs.units import Dimensions
from symgp.inputs.validation import listed
from symgp.search.prior.absolute_zero import AbsoluteZeros
from symgp.search.prior.declaration import Prior, PriorWithUnits
from symgp.search.prior.template import Template
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.surroundings import bounding_box
from symgp.taylor.declared_shape import DeclaredShape
from symgp.taylor.dimensionless import dimensionless_problems
from symgp.taylor.reformulation import Reformulation

_UNITS_DO_NOT_BIND = (
    "The law needs a constant that has a unit, so the units did not restrict the search. To let "
    "them, name that constant and its unit, with the value 1 if it is not known."
)


def with_constants(data: Dataset, prior: Prior | None) -> Dataset:
    """The data with each named constant as one more column, which does not vary."""
    if prior is None or not prior.constants:
        return data
    if clashes := prior.constants.keys() & set(data.names):
        raise ValueError(f"{min(clashes)!r} is both a column and a named constant")
    added = np.outer(list(prior.constants.values()), np.ones(len(data)))
    errors = data.errors
    return replace(
        data,
        symbols=(*data.symbols, *map(sympy.Symbol, prior.constants)),
        columns=np.vstack([data.columns, added]),
        errors=None if errors is None else np.vstack([errors[:-1], 0 * added, errors[-1:]]),
    )


def starting_problems(
    knowledge: Knowledge, data: Dataset
) -> tuple[Reformulation, list[Reformulation]]:
    """The whole problem, and the forms of it in dimensionless groups."""
    whole, dimensions = Reformulation.identity(data), knowledge.dimensions
    dimensionless = [] if dimensions is None else dimensionless_problems(whole, dimensions)
    if not knowledge.prior.constants:
        return whole, dimensionless
    # A search would put numbers where the units need the named constants.
    return (dimensionless or [whole.without_constants()])[0], dimensionless


def absolute_problems(knowledge: Knowledge, data: Dataset) -> list[Reformulation]:
    """Forms of the problem in absolute temperatures, in dimensionless groups if units bind."""
    dimensions, problems = knowledge.dimensions, knowledge.zeros.problems(data)
    if dimensions is None:
        return [problem.without_constants() for problem in problems]
    return [form for each in problems for form in dimensionless_problems(each, dimensions)[:1]]


class Knowledge:
    """Knowledge is a prior as applied to a table, which has a column for each named constant."""

    def __init__(self, prior: Prior | None, data: Dataset, intervals: str = "mpmath") -> None:
        self.prior, self._data, self._intervals = prior or Prior(), data, intervals

    def check(
        self, primitives: Sequence[Primitive], limits: Limits | None, positive: Iterable[str]
    ) -> None:
        """Fail now if it does not suit the columns, or contradicts itself."""
        prior, names = self.prior, self._data.names
        for kind in ("units", "parity", "monotonic", "ranges"):
            if unknown := getattr(prior, kind).keys() - set(names):
                raise ValueError(
                    f"{kind} names {min(unknown)!r}, but the columns are {listed(names)}"
                )
        if clashes := prior.parity.keys() & set(positive):
            name = min(clashes)
            raise ValueError(f"column {name!r} is declared positive, so it can have no parity")
        if prior.states_units and (self.template is None or self.template.holes):
            self._check_units_are_complete()
        if self.template is None:
            is_default = tuple(primitives) == resolve_primitives()
            symbols = self._data.symbols
            self.guesses(Language(symbols, primitives, limits or Limits(), has_unasked=is_default))
        elif limits is not None or self.template.holes:
            # The default limits are there to bound a search.
            self._check_template(self.template, limits or Limits())

    def _check_template(self, template: Template, limits: Limits) -> None:
        symbols = (*self._data.symbols, *template.parameters, *template.holes)
        language = Language(symbols, self.primitives, limits)
        if (
            fault := language.fault(language.builder.canonical(template.outer), template.outer)
        ) is not None:
            raise ValueError(f"the given formula {fault}")

    def _check_units_are_complete(self) -> None:
        if missing := [name for name in self._data.names if name not in self.units.inputs]:
            advice = " ".join(["use '1' if there is none.", *self.units.unread])
            raise ValueError(f"no unit is given for {listed(missing)}; {advice}")
        if self.units.target is None:
            raise ValueError(
                "units and target_unit go together, as a unit is needed for the target too; "
                "use '1' where there is no unit"
            )

    @cached_property
    def units(self) -> ColumnUnits:
        prior = self.prior
        if isinstance(prior, PriorWithUnits):
            return prior.known_units
        target = None if prior.target_unit is None else read_unit(prior.target_unit)
        return ColumnUnits({name: read_unit(unit) for name, unit in prior.units.items()}, target)

    @cached_property
    def zeros(self) -> AbsoluteZeros:
        return AbsoluteZeros.of(self.units)

    @cached_property
    def dimensions(self) -> Dimensions | None:
        """What formulas must respect; None without stated units, or if a constant needs a unit."""
        units, template = self.units, self.template
        if not self.prior.states_units or units.target is None:
            return None
        if template is not None and (not template.holes or self._has_unknown_with_unit(template)):
            return None
        columns = {symbol: units.inputs[symbol.name] for symbol in self._data.symbols}
        dimensions = Dimensions(columns, units.target)
        return dimensions if dimensions.can_reach_target() else None

    def _has_unknown_with_unit(self, template: Template) -> bool:
        found = NumberUnits(template.outer, template.parameters, self.units)
        return any(found.has_dimension(unknown) for unknown in template.parameters)

    @cached_property
    def shape(self) -> DeclaredShape | None:
        prior = self.prior
        if not (prior.parity or prior.monotonic or prior.bounds != (None, None)):
            return None
        box = dict(bounding_box(self._data))
        for name, (low, high) in prior.ranges.items():
            seen = box[sympy.Symbol(name)]
            box[sympy.Symbol(name)] = min(low, seen[0]), max(high, seen[1])
        parity = {sympy.Symbol(name): word for name, word in prior.parity.items()}
        direction = {sympy.Symbol(name): word for name, word in prior.monotonic.items()}
        return DeclaredShape(box, parity, direction, prior.closed_bounds, self._intervals)

    @cached_property
    def template(self) -> Template | None:
        given, named = self.prior.template, self.prior.unknowns_named
        return None if given is None else Template.read(given, self._data.names, named)

    @property
    def primitives(self) -> tuple[Primitive, ...]:
        """What a template itself uses, which need not be among the search's primitives."""
        if self.template is None:
            return ()
        parts = (
            self.template.outer,
            *(arg for args in self.template.holes.values() for arg in args),
        )
        sites = [site for part in parts for _, site in walk(InternTable().intern(part))]
        return tuple(primitive_of(site.head, len(site.args)) for site in sites if site.args)

    @property
    def constrains(self) -> bool:
        return self.dimensions is not None or self.shape is not None

    def admits(self, node: Interned) -> bool:
        return self.fault(node) is None

    def fault(self, node: Interned) -> str | None:
        """What a formula breaks, as the end of a sentence."""
        if self.dimensions is not None and not self.dimensions.suit(node):
            return "does not suit the units, in which a fitted number has no dimension"
        if self.shape is not None and not self.shape.seems_kept(node):
            return "does not keep the declared parity, directions or bounds"
        return None

    def guesses(self, language: Language) -> list[sympy.Expr]:
        """The guesses in canonical form. One that the search could never return is refused."""
        found = []
        for guess in self.prior.guesses:
            written = read_formula(guess, self._data.names)
            node = language.spelled(language.builder.canonical(written))
            fault = language.fault(node, written)
            if fault is None and self.dimensions is not None and not self.dimensions.suit(node):
                fault = "does not suit the units"
            if fault is None and Fitted.of(node, self._data) is None:
                fault = "is undefined on some rows"
            if fault is not None:
                shown = guess if isinstance(guess, str) else text(guess)
                raise ValueError(f"the guess {shown!r:.80} {fault}")
            found.append(node.expr)
        return found

    def claims(self, expr: sympy.Expr) -> tuple[str, ...]:
        """A sentence for each piece of the prior, saying how the formula was found to keep it."""
        claims = list(self.shape.claims(expr)) if self.shape else []
        if self.dimensions is not None:
            claims.insert(0, f"Has the unit {self.units.target}: proved from the formula's form.")
        elif self.prior.states_units and (self.template is None or self.template.holes):
            claims.insert(0, _UNITS_DO_NOT_BIND)
        return tuple(claims)
