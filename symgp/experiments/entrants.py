"""What a user names as the methods and problems of a comparison, as estimators and problems."""

import csv
import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import sympy

from symgp.algebra.parsing import parse
from symgp.estimators.regressor import SymbolicRegressor
from symgp.experiments.problems import (
    AnyProblem,
    MeasuredProblem,
    Problem,
    Variable,
    load_measured,
    load_suite,
    read_formula,
)
from symgp.inputs.validation import checked_target, column_labels, named_columns
from symgp.methods.options import PRESETS, GPOptions
from symgp.methods.registry import METHODS
from symgp.operators.catalogue import CATALOGUE

FORMULA_ROWS = 100
_DEFAULT_RANGE = (-1.0, 1.0)
_FEWEST_ROWS = 8  # so that a quarter of them makes two test rows
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xls", ".ods")
_LONGEST_HEADER = 100_000


def estimators_of(
    methods: Any, population_size: int | None = None, **settings: Any
) -> dict[str, Any]:
    """An estimator for each method, by name.

    >>> estimators_of(["gp"], primitives=["+", "*"])
    {'gp': SymbolicRegressor(method='gp', primitives=['+', '*'])}
    """
    shared = set(SymbolicRegressor().get_params()) - {"method", "options", "random_state"}
    if unknown := sorted(set(settings) - shared):
        known = ", ".join(sorted({*shared, "population_size"}))
        raise TypeError(f"{unknown[0]!r} is not a setting that methods can share; use {known}")
    sizes = {} if population_size is None else {"population_size": population_size}
    named = (
        (name or _method_name(method), _estimator(method, sizes, settings))
        for name, method in _entries(methods)
    )
    return _by_name(named, "method")


def _method_name(method: Any) -> str:
    return method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)


def _estimator(method: Any, sizes: dict[str, Any], settings: dict[str, Any]) -> Any:
    """The estimator for one method. `sizes` has the shared population size, if there is one."""
    if isinstance(method, type):
        raise TypeError(f"give an instance, {method.__name__}(), and not the class")
    if hasattr(method, "fit") and hasattr(method, "get_params"):
        return method
    if isinstance(method, str):
        method = method.strip().lower().replace("-", "_")
    if isinstance(method, str) and method in METHODS:
        kind = METHODS[method].options_class
        has_population = any(field.name in sizes for field in dataclasses.fields(kind))
        return SymbolicRegressor(
            method, options=kind(**sizes) if has_population else None, **settings
        )
    if isinstance(method, str):
        return SymbolicRegressor("gp", options=_options_named(method, sizes), **settings)
    if callable(method):
        return SymbolicRegressor("gp", options=GPOptions(crossover=method, **sizes), **settings)
    for name, entry in METHODS.items():
        if isinstance(method, entry.options_class):
            options: Any = method
            if sizes and _is_default(method, "population_size"):
                options = dataclasses.replace(options, **sizes)
            return SymbolicRegressor(name, options=options, **settings)
    raise TypeError(f"a method is a name, options, an operator or an estimator, not {method!r}")


def _is_default(options: Any, name: str) -> bool:
    return hasattr(options, name) and getattr(options, name) == getattr(type(options)(), name)


def _options_named(name: str, sizes: dict[str, Any]) -> GPOptions:
    """Tree GP's options for a preset, or for standard GP with the operator of that name."""
    if name in PRESETS:  # One whose children are costly has a small population for that reason.
        own = PRESETS[name].get("population_size", math.inf)
        return GPOptions.preset(name, **{key: min(size, own) for key, size in sizes.items()})
    if name not in CATALOGUE or CATALOGUE[name].kind == "move":
        usable = (key for key, entry in CATALOGUE.items() if entry.kind != "move")
        known = ", ".join(dict.fromkeys([*METHODS, *PRESETS, *usable]))
        raise ValueError(f"unknown method {name!r}; choose from {known}")
    kind = CATALOGUE[name].kind
    # At the usual mutation rate of 1%, a comparison of mutations would show nothing.
    role: dict[str, Any] = {"crossover" if kind == "mutation" else kind: name}
    return GPOptions(**role | sizes)


def problems_of(problems: Any, rows: int | None = None) -> dict[str, AnyProblem]:
    """Each problem by name. A suite file gives several.

    >>> problem = problems_of({"ohm": "U/R; R:1:5"})["ohm"]
    >>> problem.formula, [(v.name, v.low, v.high) for v in problem.variables]
    (x1/x0, [('R', 1.0, 5.0), ('U', -1.0, 1.0)])
    """
    found = []
    for number, (name, given) in enumerate(_entries(problems), 1):
        read = _problems(given, name or f"data {number}")
        for problem in read:
            label = problem.name
            if name:
                label = name if len(read) == 1 else f"{name}: {problem.name}"
            found.append((label, dataclasses.replace(problem, rows=rows) if rows else problem))
    return _by_name(found, "problem")


def _problems(given: Any, name: str) -> list[AnyProblem]:
    """The problems that one entry stands for. `name` is for data that has no name of its own."""
    if isinstance(given, AnyProblem):
        return [given]
    if _is_data(given):
        return [_measured(name, *given)]
    if column_labels(given) is not None:
        return [table_problem(name, given)]
    if names_a_file(given):
        path = Path(given)
        return [*load_suite(path)] if is_suite(path) else [table_problem(path.stem, _columns(path))]
    if isinstance(given, str | sympy.Expr):
        return [_formula_problem(str(given))]
    raise TypeError(f"a problem is a formula, a pair (X, y), a file or a Problem, not {given!r}")


def table_problem(name: str, table: Any, target: str | None = None) -> MeasuredProblem:
    """The problem of explaining a table's column `target`, or else its last, by the others."""
    columns = dict(zip(*named_columns(table), strict=True))
    if len(columns) < 2:
        raise ValueError(f"{name} needs a column for the target and at least one other")
    y = columns.pop(target or list(columns)[-1])
    return _measured(name, columns, y)


def _measured(name: str, X: Any, y: Any) -> MeasuredProblem:
    names, columns = named_columns(X)
    target = checked_target(y, columns.shape[1])
    if len(target) < _FEWEST_ROWS:
        raise ValueError(f"{name} needs {_FEWEST_ROWS} rows to be split, but has {len(target)}")
    return MeasuredProblem(name, np.array(columns.T), target, names=tuple(names))


def _columns(path: Path) -> dict[str, np.ndarray]:
    """The columns of a plain CSV file, by name."""
    try:
        problem, header = load_measured(path), _header(path)
        if len(set(header)) != problem.X.shape[1] + 1 or not all(map(_is_name, header)):
            raise ValueError("its first row does not name each column once")
    except ValueError as error:
        raise ValueError(
            f"{path} is not a plain CSV table ({error}); give symgp.read_table(path) in its place"
        ) from error
    return dict(zip(header, [*problem.X.T, problem.y], strict=True))


def _is_name(cell: str) -> bool:
    """Whether a cell of the first row is a name, and not a number."""
    return bool(cell.strip("0123456789+-.eE")) or cell in ("e", "E")


def _header(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return [cell.strip() for cell in next(csv.reader([file.readline(_LONGEST_HEADER)]), [])]


def names_a_file(given: Any) -> bool:
    """Whether this is a path, and not a formula."""
    is_name = isinstance(given, str) and given.lower().endswith(_FILE_SUFFIXES)
    return is_name or isinstance(given, PathLike)


def is_suite(path: Path) -> bool:
    """Whether the file lists formulas, and not rows of data."""
    header = set(_header(path))
    return header >= {"formula", "variables"} or header >= {"Filename", "Formula"}


def _formula_problem(text: str) -> Problem:
    """The problem that a formula stands for, with any ranges after a semicolon."""
    formula, _, ranges = (part.strip() for part in text.partition(";"))
    variables = [Variable.from_text(word) for word in ranges.replace(",", " ").split()]
    listed = [variable.name for variable in variables]
    others = sorted({symbol.name for symbol in parse(formula).free_symbols} - set(listed))
    variables += [Variable(name, *_DEFAULT_RANGE) for name in others]
    if not variables:
        raise ValueError(f"the formula {formula!r} has no variable")
    return Problem(formula, read_formula(formula, listed + others), tuple(variables), FORMULA_ROWS)


def _is_data(given: Any) -> bool:
    """Whether this is a pair (X, y), and not two problems or two methods."""
    if not isinstance(given, tuple) or len(given) != 2:
        return False
    y = given[1]
    return (hasattr(y, "__array__") and not hasattr(y, "columns")) or _lists_numbers(y)


def _lists_numbers(values: Any) -> bool:
    return isinstance(values, Sequence) and all(isinstance(value, Real) for value in values)


def _entries(given: Any) -> Iterator[tuple[str | None, Any]]:
    """Each entry with its name or None, whether a mapping, a list or just one was given."""
    if isinstance(given, Mapping) and not hasattr(given, "columns"):
        return ((str(name), value) for name, value in given.items())
    is_one = isinstance(given, str) or not isinstance(given, Iterable) or _is_data(given)
    is_one = is_one or hasattr(given, "fit") or hasattr(given, "columns")
    return ((None, value) for value in ([given] if is_one else given))


def _by_name(named: Iterable[tuple[str, Any]], kind: str) -> dict[str, Any]:
    found = {}
    for name, value in named:
        if name in found:
            raise ValueError(f"two {kind}s are called {name!r}; give a dict that names each one")
        found[name] = value
    if not found:
        raise ValueError(f"there is no {kind} to compare")
    return found
