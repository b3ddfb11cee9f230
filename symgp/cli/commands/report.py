"""`symgp report` and `symgp export`, which both present a saved run."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING, Any

from symgp.cli.sources import HOW_TO_GIVE_ROWS, add_data_options, describes_table, fitted_targets

if TYPE_CHECKING:
    from collections.abc import Sequence

    from symgp.methods.record import Run


def register(commands: Any) -> None:
    report = commands.add_parser(
        "report",
        help="write a LaTeX document about a saved run",
        description="Write a document with the formula, its evidence, plots, the features of the "
        "data, and what it takes to repeat the search.",
    )
    export = commands.add_parser(
        "export",
        help="print a saved run's formula as code or LaTeX",
        description="Print a saved run's formula as a function, or as an equation.",
    )
    for parser in (report, export):
        parser.add_argument("saved", metavar="RUN", help="a file from `symgp fit --save`")
        parser.add_argument(
            "--symbol",
            metavar="NAME=LATEX",
            action="append",
            default=[],
            help=r"a column's symbol in LaTeX, as in 'angle=\theta'; may be repeated",
        )
    report.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default="report.tex",
        help="a .tex, with figures beside it, or a .pdf (default: report.tex)",
    )
    report.add_argument("--title", metavar="TEXT", help="the document's title")
    report.add_argument(
        "--overwrite", action="store_true", help="replace files that are not an unedited report's"
    )
    add_data_options(report)
    report.set_defaults(run=_report)

    export.add_argument(
        "--to", choices=("numpy", "c", "jax", "torch", "latex"), default="numpy", type=str.lower
    )
    export.add_argument("--index", metavar="N", type=int, help="a formula of the front, from 0")
    export.add_argument("--name", default="formula", help="the function's (default: formula)")
    export.add_argument("--target", metavar="NAME", help="which, if the run has several")
    export.set_defaults(run=_export)


def _report(arguments: argparse.Namespace) -> str:
    from symgp.estimators.rows import with_rows
    from symgp.report.document import write_report

    runs = _runs(arguments.saved)
    needs_table = describes_table(arguments) or runs[0].sample is None
    if needs_table and (targets := fitted_targets(arguments, runs)):
        runs = with_rows(runs, targets)
    files = write_report(
        runs,
        arguments.output,
        title=arguments.title,
        symbols=_symbols(arguments.symbol, runs),
        overwrite=arguments.overwrite,
    )
    if runs[0].sample is None:
        print(f"symgp: the report leaves out what needs rows; {HOW_TO_GIVE_ROWS}", file=sys.stderr)
    return "\n".join(f"Wrote {file}" for file in files)


def _export(arguments: argparse.Namespace) -> str:
    from symgp.inputs.names import find_column
    from symgp.inputs.validation import listed
    from symgp.report.equations import Typesetter
    from symgp.report.export import export

    runs = {run.target: run for run in _runs(arguments.saved)}
    if arguments.target is None and len(runs) > 1:
        raise ValueError(f"the run has the targets {listed(runs)}; choose one with --target")
    run = runs[find_column(arguments.target or next(iter(runs)), list(runs))]
    try:
        run.formula(arguments.index)
    except IndexError as error:
        raise ValueError(f"--{error}") from None
    if arguments.to != "latex":
        if arguments.symbol:
            raise ValueError("--symbol is only for --to latex")
        return export(run, arguments.to, arguments.index, arguments.name).rstrip()
    setter = Typesetter(run, _symbols(arguments.symbol, [run]))
    return f"{setter.equation(arguments.index, definitions=False)}\n{setter.legend()}".rstrip()


def _runs(path: str) -> Sequence[Run]:
    from symgp.estimators.job import read_runs

    return read_runs(path)


def _symbols(options: list[str], runs: Sequence[Run]) -> dict[str, str]:
    """The LaTeX that --symbol gives to each column or constant, by name."""
    from symgp.inputs.names import find_column
    from symgp.report.equations import named_in

    names = list(dict.fromkeys(name for run in runs for name in (*named_in(run), run.target)))
    symbols = {}
    for option in options:
        name, equals, symbol = option.rpartition("=")
        if not equals:
            raise ValueError(f"--symbol takes NAME=LATEX, as in speed=v, not {option!r}")
        symbols[find_column(name, names)] = symbol
    return symbols
