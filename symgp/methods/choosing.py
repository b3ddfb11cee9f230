"""Making another formula the model of a finished run."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import TypeAlias

import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned, is_absolute_zero
from symgp.algebra.primitives import primitive_of
from symgp.algebra.printing import text
from symgp.algebra.reading import read_formula, unknown_names
from symgp.algebra.sites import walk
from symgp.algebra.special.calls import held_positions
from symgp.engine.budget import Budget
from symgp.engine.driver import drive
from symgp.engine.result import Formula, Result
from symgp.inference.rivals import Rival
from symgp.inputs.validation import listed
from symgp.methods.record import Run
from symgp.search.conclusion import Conclusion
from symgp.search.prior.knowledge import with_constants
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset

Choice: TypeAlias = int | str | sympy.Expr | Formula | Rival


def formula_meant(run: Run, choice: Choice) -> sympy.Expr:
    """The formula for an index into the front, for a member of a result, or for any text."""
    if isinstance(choice, Integral) and not isinstance(choice, bool | sympy.Expr):
        return run.formula(int(choice))
    given = choice.expression if isinstance(choice, Formula | Rival) else choice
    if not isinstance(given, str | sympy.Expr):
        raise TypeError(
            f"choose takes an index into the front, a rival or a formula, not {choice!r:.60}"
        )
    listed_formulas = _listed_formulas(run)
    if given in listed_formulas:
        return given
    if unknown := unknown_names(given, run.names)[0]:
        raise ValueError(
            f"the formula has {unknown[0]!r}, but the columns are {listed(run.names)}; write a "
            "starting value in its place, or fit named constants with fit_formula"
        )
    expr = read_formula(given, run.names)
    spelling = text(expr, run.names)
    return next((own for own in listed_formulas if text(own, run.names) == spelling), expr)


def chosen_result(run: Run, data: Dataset, expr: sympy.Expr, is_typed: bool) -> Result:
    """The run's result with a formula of the user's choice, refitted on the run's own `data`.

    A formula of the front or a rival keeps its exact numbers. In any other, every coefficient is
    only a starting value. One that `is_typed` keeps its form.
    """
    settings, budget, shown = run.settings, Budget(), f"{text(expr, run.names):.200}"
    data = with_constants(data, settings.prior)
    knowledge, builder = settings.check_against(data), Builder()
    node = builder.canonical(knowledge.zeros.as_fractions(expr))
    is_listed = expr in _listed_formulas(run)
    if not is_listed:
        if knowledge.template is not None:
            raise ValueError(f"{shown} was not found for the model's template; fit it on its own")
        if node is builder.undefined:
            raise ValueError(f"{shown} {builder.refusal(expr) or 'is not a real number'}")
        expr = _with_free_coefficients(node, builder).expr
    used = (primitive_of(site.head, len(site.args)) for _, site in walk(node) if site.args)
    settings = replace(settings, primitives=tuple(dict.fromkeys((*settings.primitives, *used))))  # type: ignore[misc]
    task = Task(data, settings, knowledge, budget, holds_out=True, may_rescale=True)
    earlier = replace(run.result, rivals=run.rivals)

    def conclude(_: object) -> Result:
        return Conclusion(task, budget, polish=True).with_choice(earlier, expr, is_typed)

    try:
        result = drive(lambda: earlier.stop_reason, conclude, budget)
    except ValueError as error:
        raise ValueError(f"cannot choose {shown}: {error}") from None
    if not is_listed and (fault := knowledge.fault(builder.intern(result.best.expression))):
        raise ValueError(f"cannot choose {shown}: it {fault}")
    return result


def _listed_formulas(run: Run) -> list[sympy.Expr]:
    return [f.expression for f in run.result.front] + [r.expression for r in run.result.rivals]


def _with_free_coefficients(root: Interned, builder: Builder) -> Interned:
    """The formula with floats for its numbers, and one before each outer term.

    Exponents, orders, the places of steps and absolute zeros stay as they are.
    """

    def freed(node: Interned) -> Interned:
        if is_absolute_zero(node.value):
            return node
        if node.value is not None:
            return builder.number(_as_float(node.value))
        if node.head is sympy.Pow and node.args[1].value is not None:
            return builder.power(freed(node.args[0]), node.args[1])
        held = held_positions(node.head, node.args)
        args = [arg if place in held else freed(arg) for place, arg in enumerate(node.args)]
        return builder.build(node.head, args) if args else node

    whole = freed(root)
    terms = whole.args if whole.head is sympy.Add else (whole,)
    return builder.add(
        term if is_absolute_zero(term.value) else builder.scale(_as_float(1), term)
        for term in terms
    )


def _as_float(number: float) -> float:
    """A float next to the number. The builder would write a whole one as an integer."""
    return float(number) * (1 + 2.0**-40)
