"""A result as a command prints it: as text, or as JSON and CSV for programs."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

from symgp.algebra.printing import latex, sympy_aliases, sympy_text
from symgp.engine.result import Formula
from symgp.inference.rivals import Rival
from symgp.methods.record import Run
from symgp.report.numbers import for_json
from symgp.report.printed import as_text
from symgp.report.story import story


def as_csv(columns: Mapping[str, Sequence[Any]]) -> str:
    """The columns as CSV. Text that a spreadsheet would take for a formula is marked as text."""

    def cell(value: Any) -> Any:
        is_risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if is_risky else value

    out = io.StringIO()
    rows = zip(*columns.values(), strict=True)
    csv.writer(out, lineterminator="\n").writerows(map(cell, row) for row in chain([columns], rows))
    return out.getvalue().removesuffix("\n")


def shown(runs: Sequence[Run], is_json: bool, explains: bool) -> str:
    """What a command prints of its runs."""
    return as_json(runs) if is_json else "\n\n".join(as_text(run, explains) for run in runs)


def as_json(runs: Sequence[Run]) -> str:
    """The runs as JSON: one object, or a list of them for several targets."""
    documents = [for_json(_document(run)) for run in runs]
    return json.dumps(documents if len(runs) > 1 else documents[0], indent=2)


def _document(run: Run) -> dict[str, Any]:
    result, target, names = run.result, run.target, run.names
    aliases = sympy_aliases(names)

    def record(formula: Formula | Rival) -> dict[str, Any]:
        return {
            "formula": sympy_text(formula.expression, aliases),
            "latex": latex(formula.expression, names),
            "size": formula.size,
            "loss": formula.loss,
            "description_length": formula.description_length,
        }

    return {
        "target": target,
        **record(result.best),
        "symbols": aliases,
        "constants": [
            {
                **({"name": constant.name} if constant.name else {}),
                "value": constant.value,
                "standard_error": constant.standard_error,
                **({"unit": constant.unit} if constant.unit else {}),
                **(
                    {"status": constant.status, "interval": constant.interval()}
                    if constant.name
                    else {}
                ),
                **({"gap": constant.gap} if constant.gap else {}),
            }
            for constant in result.constants
        ],
        "combinations": [
            {"name": each.name, "value": each.value, "standard_error": each.standard_error}
            for each in result.combinations
        ],
        "units": result.units.as_texts(target),
        "times": [asdict(scale) for scale in run.times],
        "covariance": result.covariance.tolist(),
        "evidence": {**asdict(result.evidence), "statement": str(result.evidence)},
        "noise": result.noise and {**asdict(result.noise), "statement": str(result.noise)},
        "outliers": result.outliers,
        "rivals": [{**record(rival), "probability": rival.probability} for rival in run.rivals],
        "next_measurement": result.next_measurement and asdict(result.next_measurement),
        "is_users_choice": result.is_users_choice,
        "loss_unit": result.loss_unit,
        "domain": sympy_text(result.domain, aliases),
        "claims": list(result.claims),
        "program": result.program and result.program.text(names),
        "derivation": story(run),
        "stop_reason": result.stop_reason,
        "statistics": asdict(result.statistics),
        "front": [record(formula) for formula in result.front],
    }
