"""Giving a result its units: those of the columns, and those that follow for its constants."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy

from symgp.algebra.interning import ABSOLUTE_ZEROS
from symgp.algebra.parsing import spell
from symgp.algebra.printing import text
from symgp.engine.result import Result
from symgp.inputs.column_units import ColumnUnits
from symgp.inputs.number_units import ExactNumber, NumberUnits
from symgp.methods.settings import Settings
from symgp.search.prior.declaration import Prior, PriorWithUnits

_INCONSISTENT = (
    "The formula is not consistent in these units, so no constant is given one: terms of a sum, "
    "the two sides, or a function's argument and a pure number differ by {}."
)
# A longer part of a formula is not quoted in a sentence, and more numbers are only counted.
_LONGEST_PART, _MOST_NUMBERS = 40, 4


def settings_with_units(settings: Settings, units: ColumnUnits) -> Settings:
    """The settings for one target's search, whose prior has all the units if they bear on it."""
    prior = settings.prior or Prior()
    if settings.method != "auto" or not (prior.states_units or units.has_offsets):
        return settings
    return replace(settings, prior=PriorWithUnits.of(prior, units))


def result_with_units(result: Result, units: ColumnUnits) -> Result:
    """The result with the columns' units, each constant's where it follows, and remarks on them."""
    if not (units.inputs or units.target):
        return replace(result, units=units)
    is_own = result.form is not None
    expr = result.best.expression if result.form is None else result.form
    fitted = [sympy.Symbol(c.name) if is_own else sympy.Float(c.value) for c in result.constants]
    # A search drops a factor that is 1 in the units at hand. A user's formula is as it was written.
    found = NumberUnits(expr, fitted, units, has_unwritten=not is_own)
    pairs = zip(result.constants, fitted, strict=True)
    constants = tuple(replace(constant, unit=found.of(key)) for constant, key in pairs)
    remarks = list(_on_exact_numbers(found.exact_numbers()))
    if found.mismatch is not None:
        remarks.append(_INCONSISTENT.format(found.mismatch))
    elif unsettled := [spell(c.name) if c.name else repr(c.value) for c in constants if not c.unit]:
        remarks.append(f"No unit follows from these for {', '.join(unsettled)}.")
    if is_own:
        remarks += _on_temperatures(expr, units)
    return replace(result, constants=constants, units=replace(units, remarks=tuple(remarks)))


def _on_exact_numbers(numbers: list[ExactNumber]) -> Iterator[str]:
    phrases = []
    for number, part, unit in numbers:
        if isinstance(part, sympy.Dummy):
            if abs(float(number)) not in map(float, ABSOLUTE_ZEROS):
                phrases.append(f"the {text(abs(number))} is in {unit}")
        else:
            whose = text(part) if len(text(part)) <= _LONGEST_PART else "a longer term"
            phrases.append(f"the factor {text(abs(number))} of {whose} is in {unit}")
    if phrases:
        more = f"; and {len(phrases) - _MOST_NUMBERS} more" if phrases[_MOST_NUMBERS:] else ""
        yield f"Exact numbers have units too: {'; '.join(phrases[:_MOST_NUMBERS])}{more}."


def _on_temperatures(form: sympy.Expr, units: ColumnUnits) -> Iterator[str]:
    """A remark on each temperature that the user's formula takes from a zero that is arbitrary."""
    sums = form.atoms(sympy.Add)
    for name, unit in units.inputs.items():
        symbol = sympy.Symbol(name)
        is_shifted = any(symbol in each.args or -symbol in each.args for each in sums)
        if unit.zero and form.has(symbol) and not is_shifted:
            yield (
                f"The formula counts {spell(name)} from 0 {unit}; if it needs the absolute "
                f"temperature, write ({spell(name)} + {unit.zero:g})."
            )
