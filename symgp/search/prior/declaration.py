"""What a user knows beforehand, as they state it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

import sympy

from symgp.inputs.column_units import ColumnUnits
from symgp.process.turns import thread_safe

_MOST_GUESSES = 100


@thread_safe
@dataclass(frozen=True)
class Prior:
    """Prior knowledge for the default search. Formulas are text or SymPy expressions.

    Parameters
    ----------
    guesses : formulas to start from. Their constants are refitted.
    template : the form of the answer, such as "a*exp(-t)*f(x)". Unknown functions are searched
        for, and unknown names are fitted. With no unknown function there is no search.
    start : starting values for some of the template's unknown names.
    within, fixed : by name, a (low, high) for some of those unknowns, and values for others.
    units, target_unit : a unit for every column and named constant, and one for the target. They
        may be left out for a column that has its own, as a quantity or in its name.
    constants : named constants and their values.
    parity : "odd" or "even", by column.
    monotonic : "increasing" or "decreasing", by column.
    bounds : the least and greatest value of the formula; None leaves an end open.
    ranges : by column, a (low, high) over which `monotonic` and `bounds` must hold as well as over
        the data's own range.

    >>> Prior(units={"L": "m", "g": "m/s^2"}, target_unit="s").target_unit
    's'
    """

    guesses: Sequence[str | sympy.Expr] = ()
    template: str | sympy.Expr | None = None
    start: Mapping[str, float] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    target_unit: str | None = None
    constants: Mapping[str, float] = field(default_factory=dict)
    parity: Mapping[str, str] = field(default_factory=dict)
    monotonic: Mapping[str, str] = field(default_factory=dict)
    bounds: tuple[float | None, float | None] = (None, None)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    within: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        guesses = self.guesses
        guesses = tuple(guesses) if isinstance(guesses, list | tuple) else (guesses,)
        for formula in (*guesses, *(() if self.template is None else (self.template,))):
            if not isinstance(formula, str | sympy.Expr):
                raise TypeError(f"a formula is text or a SymPy expression, not {formula!r}")
        if len(guesses) > _MOST_GUESSES:
            raise ValueError(f"there are {len(guesses)} guesses; the limit is {_MOST_GUESSES}")
        object.__setattr__(self, "guesses", guesses)
        self._check("start", _number)
        self._check("constants", _number)
        self._check("units", _unit)
        self._check("parity", _one_of("odd", "even"))
        self._check("monotonic", _one_of("increasing", "decreasing"))
        self._check("ranges", lambda label, ends: _ends(label, ends, may_be_open=False))
        object.__setattr__(self, "bounds", _ends("bounds", self.bounds, may_be_open=True))
        if self.target_unit is not None:
            _unit("target_unit", self.target_unit)
        if self.template is not None and guesses:
            raise ValueError("give guesses or a template, not both")
        self._check_unknowns()

    @property
    def unknowns_named(self) -> dict[str, str]:
        """Each name that is surely an unknown of the template, and the field that names it."""
        return {name: kind for kind in ("start", "within", "fixed") for name in getattr(self, kind)}

    def _check_unknowns(self) -> None:
        self._check("fixed", _number)
        self._check("within", lambda label, ends: _ends(label, ends, may_be_open=True))
        for kind in self.unknowns_named.values() if self.template is None else ():
            raise ValueError(
                f"{kind} holds values for a template's unknowns, but there is no template"
            )
        for name in sorted(self.fixed.keys() & self.start.keys()):
            raise ValueError(f"{name!r} is fixed, so it can have no starting value")
        for name, (low, high) in self.within.items():
            if low is not None and low == high:
                raise ValueError(f"within[{name!r}] leaves only {low:g}; give that in fixed")
            value = self.fixed.get(name, self.start.get(name))
            if value is not None and (
                (low is not None and value < low) or (high is not None and value > high)
            ):
                kind = "fixed" if name in self.fixed else "start"
                raise ValueError(
                    f"{kind}[{name!r}] is {value:g}, which is outside within[{name!r}]"
                )

    def _check(self, name: str, checked: Callable[[str, Any], Any]) -> None:
        given = getattr(self, name)
        if not isinstance(given, Mapping):
            raise TypeError(f"{name} must be a dictionary by name, not {given!r}")
        values = {str(key): checked(f"{name}[{str(key)!r}]", value) for key, value in given.items()}
        object.__setattr__(self, name, values)

    @property
    def states_units(self) -> bool:
        return bool(self.units) or self.target_unit is not None

    @property
    def closed_bounds(self) -> tuple[float, float]:
        low, high = self.bounds
        return -math.inf if low is None else low, math.inf if high is None else high


@dataclass(frozen=True)
class PriorWithUnits(Prior):
    """This is a prior for one target, with the stated units read and the data's own added."""

    known_units: ColumnUnits = field(default_factory=ColumnUnits)

    @classmethod
    def of(cls, prior: Prior, units: ColumnUnits) -> PriorWithUnits:
        return cls(**{f.name: getattr(prior, f.name) for f in fields(Prior)}, known_units=units)


def _number(label: str, value: Any) -> float:
    is_real = isinstance(value, Real) or (isinstance(value, sympy.Expr) and value.is_comparable)
    if not is_real or not math.isfinite(value):
        raise ValueError(f"{label} must be a finite number, not {value!r}")
    return float(value)


def _unit(label: str, unit: Any) -> str:
    if not isinstance(unit, str):
        raise TypeError(f"{label} must be text such as 'm/s^2' or '1', not {unit!r}")
    return unit


def _one_of(*words: str) -> Callable[[str, Any], str]:
    def checked(label: str, word: Any) -> str:
        if str(word).lower() not in words:
            raise ValueError(f"{label} must be {' or '.join(map(repr, words))}, not {word!r}")
        return str(word).lower()

    return checked


def _ends(label: str, ends: Any, may_be_open: bool) -> tuple[Any, Any]:
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise ValueError(f"{label} must be a pair (low, high), not {ends!r}")
    low, high = (
        None if may_be_open and end in (None, infinity) else _number(label, end)
        for end, infinity in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if low is not None and high is not None and low > high:
        raise ValueError(f"{label} must run upwards, not from {low:g} to {high:g}")
    return low, high
