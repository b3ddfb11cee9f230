"""A result as text for a terminal. No formula is wrapped or cut, so that each can be copied."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.algebra.parsing import spell
from symgp.algebra.printing import about_origin, latex, text
from symgp.algebra.sites import walk
from symgp.engine.result import Result
from symgp.inference.uncertainty import Constant, Status
from symgp.methods.record import Run
from symgp.report.equations import named_in
from symgp.report.findings import findings, prediction_digits, probability_text, where_to_measure
from symgp.report.repeats import with_definitions
from symgp.report.story import story

# A name in backticks may hold digits, and is matched whole so that they are passed over.
_NAME_OR_NUMBER = re.compile(r"`[^`]*`|(?<![\w.])\d[\d.]*(?:e[-+]?\d+)?")


class PrintedTuple(tuple):
    """A printed tuple is a tuple that shows itself as a table. A slice or a copy is a plain one."""

    _table: Callable[[], str]

    @classmethod
    def of(cls, members: Iterable[Any], table: Callable[[], str]) -> Self:
        printed = cls(members)
        printed._table = table
        return printed

    def __repr__(self) -> str:
        return self._table() if hasattr(self, "_table") else super().__repr__()

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def front_of(run: Run) -> PrintedTuple:
    return PrintedTuple.of(run.result.front, lambda: front_text(run))


def rivals_of(run: Run) -> PrintedTuple:
    return PrintedTuple.of(run.rivals, lambda: rivals_text(run))


def derivation_of(run: Run) -> PrintedTuple:
    return PrintedTuple.of(story(run), lambda: derivation_text(run))


def derivation_text(run: Run) -> str:
    """How the chosen formula was found, as a numbered list; or why that cannot be told."""
    if run.result.is_users_choice:
        return "The user chose this formula."
    if run.result.form is not None:
        return "The user gave this formula, and only its unknowns were fitted."
    lines = [f"{number}. {sentence}" for number, sentence in enumerate(story(run), 1)]
    return "\n".join(lines) or "There is no record of how this formula was found."


def as_text(run: Run, explains: bool = False) -> str:
    """The front, the chosen formula and what is known of it, as `symgp fit` prints them.

    If it `explains`, it also says how the formula was found.
    """
    result, names = run.result, run.names
    best, spent = result.best.expression, result.statistics
    domain = "all real values" if result.domain is sympy.true else text(result.domain, names)
    formula, *definitions = _sides(run)
    printed = " ".join(right for _, right in (formula, *definitions))
    constants = ", ".join(map(_constant_text, _as_printed(result, printed)))
    program = [] if result.program is None else result.program.text(names).splitlines()
    rivals = rivals_text(run).splitlines() if len(result.rivals) > 1 else []
    return "\n".join(
        [
            front_text(run),
            "",
            " = ".join(formula),
            *_labelled("  where", [" = ".join(sides) for sides in definitions], width=8),
            "",
            f"LaTeX     {latex(best, names)}",
            *([f"Constants {constants}"] if constants else []),
            *_labelled("Program", program),
            *(f"{label:<10}{sentence}" for label, sentence in findings(run)),
            *_labelled("Rivals", rivals),
            *_labelled("Prior", result.claims),
            f"Domain    {domain}",
            *_labelled("Found", derivation_text(run).splitlines() if explains else []),
            f"Stopped   {result.stop_reason} "
            f"({spent.evaluations:,} formulas in {spent.seconds:.2f} s)",
        ]
    )


def _sides(run: Run) -> list[tuple[str, str]]:
    """The target with the chosen formula, then the name of each repeated part with that part."""
    program = with_definitions(run.formula(), [*named_in(run), run.target])
    parts = [(name, text(body.expr, run.names)) for name, body in program.definitions]
    return [(spell(run.target), text(program.output, run.names)), *parts]


def front_text(run: Run) -> str:
    """The front as a table, with the numbers that `choose` takes and a star on the chosen one."""
    best = run.result.best.expression
    rows = [
        f"{'*' if formula.expression == best else ' '} {index:>5}  {formula.size:>4}"
        f"  {formula.loss:<10.4g}  {text(formula.expression, run.names)}"
        for index, formula in enumerate(run.result.front)
    ]
    return "\n".join([f"  index  size  {'loss':<10}  formula", *rows])


def rivals_text(run: Run) -> str:
    """The rivals as a table, with what each predicts where the next measurement should be."""
    rivals, advice = run.rivals, run.result.next_measurement
    columns = [
        ["rival", *map(str, range(len(rivals)))],
        ["probability", *(probability_text(rival.probability) for rival in rivals)],
    ]
    if advice is not None:
        digits = prediction_digits(run)
        values = [f"{value:#.{digits}g}".removesuffix(".") for value in advice.predictions]
        columns.append(["predicts", *values])
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    formulas = ["formula", *(text(rival.expression, run.names) for rival in rivals)]
    rows = ["  ".join(cells) for cells in zip(*padded, formulas, strict=True)]
    return "\n".join(filter(None, [*rows, where_to_measure(run)]))


def _as_printed(result: Result, printed: str) -> list[Constant]:
    """The constants as they stand in the `printed` formula, where offsets may be origins."""
    constants = list(result.constants)
    if result.form is not None:  # The user's own parameters go by their names.
        return constants
    places = {path: place for place, each in enumerate(constants) for path in each.paths}
    for path, site in walk(InternTable().intern(result.best.expression)):
        centre = places.get((*path, 0))
        is_centred = site.head is sympy.Add and len(site.args) == 2 and site.args[1].expr.is_Symbol
        if path and is_centred and centre is not None:
            constants[centre] = replace(constants[centre], value=abs(constants[centre].value))
        line = site.args[0].expr if site.expr.is_Function and len(site.args) == 1 else None
        pair = [places.get((*path, 0, *rest), -1) for rest in ((0,), (1, 0))]
        if line is None or about_origin(line) is line or -1 in pair:
            continue
        offset, slope = (result.constants[place].value for place in pair)
        gradient = np.array([1.0, -offset / slope]) / slope
        variance = gradient @ result.covariance[np.ix_(pair, pair)] @ gradient
        origin = float(f"{abs(offset / slope):.12g}")
        unit = result.units.inputs.get(line.free_symbols.pop().name)
        error = math.sqrt(max(variance, 0))
        constants[pair[0]] = Constant(origin, error, (), unit=None if unit is None else str(unit))
    tokens = _NAME_OR_NUMBER.findall(printed)
    sizes = [float(token) for token in tokens if token[0] != "`" and not token.isdigit()]
    return sorted(constants, key=lambda each: [*sizes, abs(each.value)].index(abs(each.value)))


def _constant_text(constant: Constant) -> str:
    estimate = f"{constant.value!r}"
    if constant.status is Status.FITTED or 0 < constant.standard_error < math.inf:
        estimate += f" +- {constant.standard_error:.2g}"
    estimate += "" if constant.unit in (None, "1") else f" {constant.unit}"
    if constant.status is not Status.FITTED:
        estimate += f" ({constant.status})"
    return f"{spell(constant.name)} = {estimate}" if constant.name else estimate


def _labelled(label: str, lines: Sequence[str], width: int = 10) -> list[str]:
    """The lines in a column, with the label to the left of the first."""
    return [f"{'' if place else label:<{width}}{line}" for place, line in enumerate(lines)]
