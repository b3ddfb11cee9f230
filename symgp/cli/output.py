"""A result as text for people, and as JSON and CSV for programs."""

from __future__ import annotations

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

import sympy

from symgp.algebra.parsing import spell
from symgp.algebra.printing import latex, sympy_aliases, sympy_text, text
from symgp.engine.result import Formula
from symgp.inference.uncertainty import Constant
from symgp.methods.record import Run


def as_text(run: Run) -> str:
    """The front, the chosen formula and what is known of it, as `symgp fit` prints them.

    Formulas are never wrapped or cut, so that they can be copied.
    """
    result, target, names = run.result, run.target, run.names
    best, spent = result.best.expression, result.statistics
    front = [
        f"{'*' if formula.expression == best else ' '} {formula.size:>4}  {formula.loss:<10.4g}"
        f"  {text(formula.expression, names)}"
        for formula in result.front
    ]
    domain = "all real values" if result.domain is sympy.true else text(result.domain, names)
    constants = ", ".join(map(_constant_text, result.constants))
    program = [] if result.program is None else result.program.text(names).splitlines()
    return "\n".join(
        [
            f"  size  {'loss':<10}  formula",
            *front,
            "",
            f"{spell(target)} = {text(best, names)}",
            "",
            f"LaTeX     {latex(best, names)}",
            *([f"Constants {constants}"] if constants else []),
            *_labelled("Program", program),
            f"Evidence  {result.evidence}",
            *_labelled("Prior", result.claims),
            f"Domain    {domain}",
            f"Stopped   {result.stop_reason} "
            f"({spent.evaluations:,} formulas in {spent.seconds:.2f} s)",
        ]
    )


def _constant_text(constant: Constant) -> str:
    estimate = f"{constant.value!r} +- {constant.standard_error:.2g}"
    return f"{spell(constant.name)} = {estimate}" if constant.name else estimate


def _labelled(label: str, lines: Sequence[str]) -> list[str]:
    """The lines in a column, with the label to the left of the first."""
    return [f"{'' if place else label:<10}{line}" for place, line in enumerate(lines)]


def as_csv(columns: Mapping[str, Sequence[Any]]) -> str:
    """The columns as CSV. Text that a spreadsheet would take for a formula is marked as text."""

    def cell(value: Any) -> Any:
        is_risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if is_risky else value

    out = io.StringIO()
    rows = zip(*columns.values(), strict=True)
    csv.writer(out, lineterminator="\n").writerows(map(cell, row) for row in chain([columns], rows))
    return out.getvalue().removesuffix("\n")


def as_json(runs: Sequence[Run]) -> str:
    """The runs as JSON: one object, or a list of them for several targets."""
    documents = list(map(_document, runs))
    return json.dumps(documents if len(runs) > 1 else documents[0], indent=2)


def _document(run: Run) -> dict[str, Any]:
    result, target, names = run.result, run.target, run.names
    aliases = sympy_aliases(names)

    def record(formula: Formula) -> dict[str, Any]:
        return {
            "formula": sympy_text(formula.expression, aliases),
            "latex": latex(formula.expression, names),
            "size": formula.size,
            "loss": _finite(formula.loss),
            "description_length": _finite(formula.description_length),
        }

    return {
        "target": target,
        **record(result.best),
        "symbols": aliases,
        "constants": [
            {
                **({"name": constant.name} if constant.name else {}),
                "value": constant.value,
                "standard_error": _finite(constant.standard_error),
            }
            for constant in result.constants
        ],
        "covariance": [list(map(_finite, row)) for row in result.covariance],
        "evidence": {**asdict(result.evidence), "statement": str(result.evidence)},
        "domain": sympy_text(result.domain, aliases),
        "claims": list(result.claims),
        "program": result.program and result.program.text(names),
        "stop_reason": result.stop_reason,
        "statistics": asdict(result.statistics),
        "front": [record(formula) for formula in result.front],
    }


def _finite(value: float) -> float | None:
    """The value, or None for infinity, which JSON lacks and a huge error's square can be."""
    return float(value) if math.isfinite(value) else None
