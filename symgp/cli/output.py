"""A result as text for people and as JSON for programs."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import sympy

from symgp.algebra.parsing import spell
from symgp.algebra.printing import latex, sympy_aliases, sympy_text, text
from symgp.search.result import Formula, Result


def as_text(result: Result, target: str, names: Sequence[str]) -> str:
    """Formulas are never wrapped or cut, so that they can be copied."""
    best, spent = result.best.expression, result.statistics
    front = [
        f"{'*' if formula.expression == best else ' '} {formula.size:>4}  {formula.loss:<10.4g}"
        f"  {text(formula.expression, names)}"
        for formula in result.front
    ]
    domain = "all real values" if result.domain is sympy.true else text(result.domain, names)
    constants = ", ".join(f"{c.value!r} +- {c.standard_error:.2g}" for c in result.constants)
    return "\n".join(
        [
            f"  size  {'loss':<10}  formula",
            *front,
            "",
            f"{spell(target)} = {text(best, names)}",
            "",
            f"LaTeX     {latex(best, names)}",
            *([f"Constants {constants}"] if constants else []),
            f"Evidence  {result.evidence}",
            f"Domain    {domain}",
            f"Stopped   {result.stop_reason} "
            f"({spent.evaluations:,} formulas in {spent.seconds:.2f} s)",
        ]
    )


def as_json(result: Result, target: str, names: Sequence[str]) -> str:
    aliases = sympy_aliases(names)

    def record(formula: Formula) -> dict[str, Any]:
        return {
            "formula": sympy_text(formula.expression, aliases),
            "latex": latex(formula.expression, names),
            "size": formula.size,
            "loss": _finite(formula.loss),
            "description_length": _finite(formula.description_length),
        }

    document = {
        "target": target,
        **record(result.best),
        "symbols": aliases,
        "constants": [
            {"value": constant.value, "standard_error": _finite(constant.standard_error)}
            for constant in result.constants
        ],
        "covariance": [list(map(_finite, row)) for row in result.covariance],
        "evidence": {**asdict(result.evidence), "statement": str(result.evidence)},
        "domain": sympy_text(result.domain, aliases),
        "stop_reason": result.stop_reason,
        "statistics": asdict(result.statistics),
        "front": [record(formula) for formula in result.front],
    }
    return json.dumps(document, indent=2)


def _finite(value: float) -> float | None:
    """JSON has no infinity, which the square of a huge error can be."""
    return float(value) if math.isfinite(value) else None
