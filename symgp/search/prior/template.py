"""A formula with unknown numbers and unknown functions in it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import sympy
from sympy.core.function import AppliedUndef

from symgp.algebra.reading import read_formula, unknown_names

_MOST_PARAMETERS, _MOST_HOLES = 50, 8


@dataclass(frozen=True)
class Template:
    """`outer` has a symbol in place of each unknown function, and `holes` gives its arguments.

    >>> template = Template.read("a*exp(-t)*f(x - y)", ["t", "x", "y"])
    >>> template.outer, template.holes, template.parameters
    (a*f()*exp(-t), {f(): (x - y,)}, (a,))
    """

    outer: sympy.Expr
    holes: Mapping[sympy.Symbol, tuple[sympy.Expr, ...]]
    parameters: tuple[sympy.Symbol, ...]

    @classmethod
    def read(
        cls, given: str | sympy.Expr, names: Sequence[str], started: Collection[str] = ()
    ) -> Template:
        """Names other than the columns' `names` are parameters. `started` ones are surely meant."""
        unknown, functions = unknown_names(given, names, started)
        for name in sorted(set(started) - set(unknown)):
            raise ValueError(f"start names {name!r}, which is not an unknown of the formula")
        expr = read_formula(given, [*names, *unknown], functions, exact_decimals=True)
        used = {symbol.name for symbol in expr.free_symbols}
        for column in (name for name in names if name not in used):
            for name in (n for n in unknown if n.lower() == column.lower() and n not in started):
                raise ValueError(
                    f"the formula has {name!r} but the column is {column!r}; "
                    "if it is meant as an unknown, give it a starting value"
                )
        if not used & set(names):
            raise ValueError(f"the formula uses none of the columns: {', '.join(names)}")
        calls = list(sympy.ordered(expr.atoms(AppliedUndef)))
        if len(unknown) > _MOST_PARAMETERS or len(calls) > _MOST_HOLES:
            raise ValueError(
                f"a formula may have {_MOST_PARAMETERS} unknown numbers "
                f"and {_MOST_HOLES} unknown functions, but no more"
            )
        for call in calls:
            if sum(other.name == call.name for other in calls) > 1:
                raise ValueError(f"the unknown function {call.name} has two sets of arguments")
            inner = {symbol.name for symbol in call.free_symbols}
            if not inner <= set(names) or any(arg.has(AppliedUndef) for arg in call.args):
                raise ValueError(f"the arguments of {call.name} must not hold unknowns")
        stand_ins = {call: sympy.Symbol(f"{call.name}()") for call in calls}
        parameters = tuple(sympy.Symbol(name) for name in unknown if name in used)
        holes = {stand_ins[call]: call.args for call in calls}
        return cls(expr.xreplace(stand_ins), holes, parameters)

    @property
    def repeats_an_unknown(self) -> bool:
        return any(self.outer.count(unknown) > 1 for unknown in (*self.holes, *self.parameters))
