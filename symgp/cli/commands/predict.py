"""`symgp predict` applies a saved formula to the rows of a table."""

from __future__ import annotations

import argparse
from typing import Any

from symgp.cli.files import add_table_options, open_table
from symgp.process.notices import collected_warnings

_DIGITS_OF_A_DOUBLE = 17
_FEWEST_DIGITS = 15  # as many as mpmath prints
_USUAL_LEVEL = 0.95


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="apply a saved formula to a table",
        description="Print a saved formula's value on each row of a table, as CSV. "
        "Columns are matched by name, and others are ignored.",
    )
    parser.add_argument("saved", metavar="RUN", help="a file from `symgp fit --save`")
    parser.add_argument("file", metavar="FILE", help="a table; - for standard input")
    parser.add_argument("--index", metavar="N", type=int, help="a formula of the front, from 0")
    parser.add_argument(
        "--interval",
        metavar="LEVEL",
        nargs="?",
        type=float,
        const=_USUAL_LEVEL,
        help="add the ends of the band that holds a new measurement (default level: 0.95)",
    )
    parser.add_argument(
        "--curve", action="store_true", help="give the band for the true curve, without the noise"
    )
    add_table_options(parser)
    parser.set_defaults(run=_predict)


def _predict(arguments: argparse.Namespace) -> str:
    import sys

    from symgp.cli.output import as_csv
    from symgp.estimators.job import read_runs
    from symgp.inputs.quantities import table_in_units
    from symgp.inputs.times import on_scales
    from symgp.inputs.validation import named_columns
    from symgp.methods.record import Run

    runs = read_runs(arguments.saved)
    table = open_table(arguments, columns=runs[0].inputs)
    table = table_in_units(table, runs[0].result.units)
    numbers = on_scales(table, runs[0].times)
    for scale in filter(None, (run.time_scale(run.target) for run in runs)):
        print(f"symgp: {scale}", file=sys.stderr)

    def predicted(run: Run) -> list[Any]:
        evidence = run.result.evidence
        # A law of doubles gives doubles, also where the new rows happen to be whole numbers.
        is_beyond_doubles = evidence.is_lossless or evidence.digits > _DIGITS_OF_A_DOUBLE
        if not (table.exact and evidence.level == "exact" and is_beyond_doubles):
            return run.predict(named_columns(numbers)[1], arguments.index).tolist()
        from symgp.estimators.exact_predictions import exact_predictions

        exact = on_scales(table.exact, run.times)
        return [_written(value) for value in exact_predictions(run, exact, arguments.index)]

    def band(run: Run) -> dict[str, list[float]]:
        if arguments.interval is None and not arguments.curve:
            return {}
        if run.formula(arguments.index) != run.formula():
            raise ValueError("only the chosen formula has a band; use `symgp choose` first")
        level = _USUAL_LEVEL if arguments.interval is None else arguments.interval
        low, high = run.interval(named_columns(numbers)[1], level, noise=not arguments.curve)
        ends = {f"{run.target}_low": low.tolist(), f"{run.target}_high": high.tolist()}
        if clashes := ends.keys() & {other.target for other in runs}:
            raise ValueError(f"the band's column {min(clashes)!r} would hide a target")
        return ends

    values: dict[str, list[Any]] = {}
    with collected_warnings() as caught:
        try:
            for run in runs:
                values |= {run.target: predicted(run), **band(run)}
        except IndexError as error:
            raise ValueError(f"--{error}") from None
    for message in dict.fromkeys(map(str, caught)):
        print(f"symgp: {message}", file=sys.stderr)
    return as_csv({name: _with_gaps(column, table.dropped) for name, column in values.items()})


def _with_gaps(values: list[Any], places: tuple[int, ...]) -> list[Any]:
    """The values with NaN for each row that was dropped, so that they line up with the file."""
    gaps, kept = set(places), iter(values)
    return [float("nan") if row in gaps else next(kept) for row in range(len(values) + len(gaps))]


def _written(value: Any) -> Any:
    """The value as it is to be printed, which for an mpmath number is with all its digits."""
    from decimal import Decimal

    import mpmath

    if not isinstance(value, mpmath.mpf) or mpmath.isnan(value):
        return value
    return Decimal(mpmath.nstr(value, max(mpmath.libmp.prec_to_dps(value.bc), _FEWEST_DIGITS)))
