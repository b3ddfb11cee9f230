"""The options of `symgp fit`."""

from __future__ import annotations

import argparse
from typing import Any

from symgp.cli.files import add_table_options


def register(commands: Any) -> None:
    fit = commands.add_parser(
        "fit",
        help="find a formula for one column of a table",
        description="Find a formula for one column of a table in terms of the others. "
        "Ctrl-C stops the search and prints the best so far.",
    )
    fit.add_argument(
        "file", metavar="FILE", help="a CSV, xlsx or similar table; - for standard input"
    )
    fit.add_argument("--json", action="store_true", help="print the result as JSON")
    fit.add_argument("--explain", action="store_true", help="say how the formula was found")

    table = fit.add_argument_group("the table")
    table.add_argument(
        "--target",
        metavar="NAMES",
        action="append",
        default=[],
        help="the columns to explain (default: the last)",
    )
    for option, meaning in (
        ("--ignore", "columns to leave out"),
        ("--positive", "columns that are always positive"),
        ("--integer", "columns that are always integers"),
    ):
        table.add_argument(
            option, metavar="NAMES", action="append", default=[], help=f"{meaning}, as in a,b"
        )
    table.add_argument(
        "--error",
        metavar="NAME=SOURCE",
        action="append",
        default=[],
        help="a column's standard uncertainty, as a number or another column, as in y=dy",
    )
    table.add_argument(
        "--covariance", metavar="FILE", help="a table with the covariance matrix of the target"
    )
    add_table_options(table)

    search = fit.add_argument_group("the search")
    search.add_argument("--max-time", metavar="S", type=float, help="stop after S seconds")
    search.add_argument(
        "--max-evaluations", metavar="N", type=int, help="stop after scoring N formulas"
    )
    search.add_argument("--seed", metavar="N", type=int, default=0, help="(default: 0)")
    search.add_argument(
        "--method", metavar="NAME", help="auto (the default), gp, iac, taylor, gep or adf"
    )
    search.add_argument(
        "--primitives", metavar="NAMES", help="the operations to use, as in add,mul,div,sin"
    )
    search.add_argument(
        "--loss",
        metavar="NAME",
        default="auto",
        help="auto (finds the kind of noise, and outliers), squared, relative, poisson, "
        "absolute or robust",
    )
    search.add_argument(
        "--jobs", metavar="N", type=int, default=-1, help="processes (default: -1, all cores)"
    )
    _add_prior_options(fit.add_argument_group("prior knowledge"))
    _add_method_options(fit.add_argument_group("the published methods"))

    saving = fit.add_argument_group("saving")
    saving.add_argument(
        "--save", metavar="RUN", help="save the run here, as it goes and at the end"
    )
    saving.add_argument(
        "--save-data", action="store_true", help="keep up to about 2,000 of the rows in that file"
    )
    saving.add_argument(
        "--resume",
        metavar="RUN",
        nargs="?",
        const="",
        help="go on from a saved run, with the same options",
    )
    saving.add_argument(
        "--checkpoint-every", metavar="S", type=float, default=10.0, help="(default: 10 seconds)"
    )
    fit.set_defaults(run=_run)


def _add_prior_options(group: Any) -> None:
    group.add_argument(
        "--template",
        "--formula",
        metavar="FORMULA",
        help="the answer's form, as in 'exp(-t)*f(x)'; with no unknown function, as in "
        "'a*x/(b + x)', it is fitted with no search",
    )
    for option, value, meaning in (
        ("--start", "NAME=VALUE", "starting values for the formula's unknowns, as in a=1,b=2"),
        ("--within", "NAME=LOW:HIGH", "bounds on its unknowns, as in k=0:,m=1:5"),
        ("--fixed", "NAME=VALUE", "unknowns that are to keep a value, as in c=2"),
        ("--guess", "FORMULA", "a formula to start from; may be repeated"),
        ("--unit", "NAME=UNIT", "units of columns, constants and target, as in v=m/s,t=s"),
        ("--constant", "NAME=VALUE", "named constants, as in c=299792458"),
        ("--odd", "NAMES", "columns in which the formula is odd"),
        ("--even", "NAMES", "columns in which it is even"),
        ("--increasing", "NAMES", "columns in which it never falls"),
        ("--decreasing", "NAMES", "columns in which it never rises"),
        ("--range", "NAME=LOW:HIGH", "where those and the bounds hold, beyond the data"),
        ("--nesting", "OUTER:INNER=N", "how deeply one function may nest in another: exp:exp=0"),
    ):
        group.add_argument(option, metavar=value, action="append", default=[], help=meaning)
    group.add_argument("--bounds", metavar="LOW:HIGH", help="as in 0:1, 0: or --bounds=-1:1")
    group.add_argument("--max-size", metavar="N", type=int, help="nodes in the formula")
    group.add_argument("--max-depth", metavar="N", type=int, help="levels in the formula")


def _add_method_options(group: Any) -> None:
    group.add_argument("--population", metavar="N", type=int, help="individuals in a generation")
    group.add_argument("--generations", metavar="N", type=int, help="stop after N of them")
    for option, meaning in (
        ("--preset", "a paper's whole configuration of tree GP, such as gsgp or rdo"),
        ("--crossover", "such as ssc; an unknown name lists them all"),
        ("--mutation", "such as hoist"),
        ("--selection", "such as lexicase"),
        ("--population-step", "such as equivalence_classes"),
    ):
        group.add_argument(option, metavar="NAME", help=meaning)


def _run(arguments: argparse.Namespace) -> str:
    from symgp.cli.fitting import fit

    return fit(arguments)
