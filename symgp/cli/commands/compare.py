"""`symgp compare` runs methods on problems over seeds, and tests which is ahead."""

from __future__ import annotations

import argparse
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "compare",
        help="compare methods or operators over problems and seeds",
        description="Run each method on each problem with each seed, at equal budgets, and print "
        "medians and rank tests against the first method.",
        epilog='Try: symgp compare "x^3 + x^2 + x" --methods gp,iac,ssc --store runs.jsonl',
    )
    add = parser.add_argument
    add(
        "problems",
        metavar="PROBLEM",
        nargs="+",
        help='a table with the target last, a suite file, or a formula: "x*sin(y); x:0:2 y:1:3"',
    )
    add(
        "--methods",
        metavar="NAMES",
        action="append",
        required=True,
        help="methods, presets or operators, as in gp,iac,ssc; FILE.py:NAME or MODULE:NAME is an "
        "operator, options or regressor that this code defines, and runs that code",
    )
    add("--seeds", metavar="N", type=int, default=10, help="how many (default: 10)")
    add("--max-evaluations", metavar="N", type=int, default=10_000, help="(default: 10000)")
    add("--population-size", metavar="N", type=int, help="(default: each method's own)")
    add("--primitives", metavar="NAMES", help="the operations to use, as in add,mul,div,sin")
    add("--rows", metavar="N", type=int, help="training rows for each problem")
    add("--target", metavar="NAME", help="the tables' column to explain (default: the last)")
    add("--jobs", metavar="N", type=int, help="processes; -1 for all cores")
    add("--store", metavar="FILE", help="keep the runs here, and resume from it")
    add("--redo", action="store_true", help="repeat stored runs")
    add("--keep-going", action="store_true", help="count a fit that raises as the worst result")
    add(
        "--measure",
        choices=("test", "train", "size", "evaluations", "cpu_seconds"),
        default="test",
        help="what to tabulate (default: the test error)",
    )
    add("--plot", metavar="FILE", help="save convergence curves, as in curves.pdf")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--latex", action="store_true", help="print booktabs tables")
    output.add_argument("--json", action="store_true", help="print every trial and statistic")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> str:
    import json
    import sys

    from symgp.experiments.comparison import compare
    from symgp.experiments.trial import Trial

    def show(trial: Trial) -> None:
        line = f"seed {trial.seed}, {trial.problem}, {trial.method}"
        print(f"{line}: {trial.failure or trial.test}", file=sys.stderr)

    if arguments.plot:
        _check_plot(arguments.plot)
    names = [name for group in arguments.methods for name in _split(group)]
    try:
        result = compare(
            {_label(name, names): _method(name) for name in names},
            [_problem(text, arguments.target) for text in arguments.problems],
            arguments.seeds,
            max_evaluations=arguments.max_evaluations,
            rows=arguments.rows,
            n_jobs=arguments.jobs,
            store=arguments.store,
            redo=arguments.redo,
            keep_going=arguments.keep_going,
            on_trial=show if sys.stderr.isatty() else None,
            population_size=arguments.population_size,
            primitives=arguments.primitives and _split(arguments.primitives),
        )
    except TypeError as error:
        raise ValueError(str(error)) from error
    if arguments.plot:
        result.plot(arguments.plot)
    if arguments.json:
        return json.dumps(result.as_dict(arguments.measure), allow_nan=False)
    return (result.latex if arguments.latex else result.markdown)(arguments.measure)


def _split(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def _check_plot(name: str) -> None:
    """Refuse a file that the plot could not be saved as, before the runs, which may be long."""
    from pathlib import Path

    if Path(name).suffix.lower() not in (".pdf", ".png", ".svg"):
        raise ValueError(f"the plot {name!r} must end in .pdf, .png or .svg")
    if not Path(name).parent.is_dir():
        raise ValueError(f"the folder of the plot {name!r} does not exist")


def _label(name: str, names: list[str]) -> str:
    """A method's name in the tables: without its file or module, unless two would then agree."""
    short = [other.rpartition(":")[2] for other in names]
    own = name.rpartition(":")[2]
    return name if short.count(own) > 1 else own


def _method(text: str) -> Any:
    """A method's name as it is, or the object that FILE.py:NAME or MODULE:NAME stands for."""
    from symgp.engine.child_server import resolve

    if ":" not in text:
        return text
    try:
        method = resolve(text)
    except (ImportError, AttributeError, KeyError, SyntaxError) as error:
        raise ValueError(f"cannot load {text!r}: {type(error).__name__}: {error}") from error
    return method() if isinstance(method, type) else method


def _problem(text: str, target: str | None) -> Any:
    """A formula or a suite's path as it is, or a table read as `symgp fit` reads it."""
    from pathlib import Path

    from symgp.cli.files import open_plain_table
    from symgp.experiments.entrants import is_suite, names_a_file, table_problem
    from symgp.inputs.names import find_column
    from symgp.inputs.times import on_scales, time_scales

    if not names_a_file(text) or is_suite(Path(text)):
        return text
    table = open_plain_table(text)
    columns = on_scales(table, time_scales(table))
    return table_problem(Path(text).stem, columns, target and find_column(target, table.names))
