"""`closed_form` finds a formula for a function that can be calculated to any precision."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import sympy

from symgp.algebra.primitives import DEFAULT_NAMES, PrimitiveLike, resolve_primitives
from symgp.algebra.simplification import tidied
from symgp.engine.budget import Budget
from symgp.engine.time_limit import DEFAULT_TIME
from symgp.exact.arithmetic.samples import Samples
from symgp.exact.budgets import best_in_time, time_budget, usable_seconds
from symgp.exact.conjecture import Conjecture, FunctionConjecture, between
from symgp.exact.equations.problems import constant
from symgp.exact.equations.sampling import MOST_CHECKED, FunctionSampler, ParameterRange
from symgp.exact.regression.refitting import solve_constants
from symgp.exact.regression.shapes import load_search, searched_shapes
from symgp.inputs.validation import check_names, default_names
from symgp.process.turns import thread_safe

MAX_PARAMETERS = 6
DEFAULT_RANGE = (0.5, 3)

# These are offered only if the default primitives find nothing.
_FURTHER_PRIMITIVES = ("tan", "sinh", "cosh", "erf", "gamma")
# Shares of the time that is left: for calling a slow function, an early search, and the last one.
_SAMPLING_SHARE, _EARLY_SEARCH_SHARE, _LAST_SEARCH_SHARE = 0.25, 0.3, 0.7
_LEAST_CHECKED = 2
# A rewritten formula must equal the original to so many bits.
_REWRITING_BITS = 150


@thread_safe
def closed_form(
    function: Callable[..., Any],
    ranges: Any = None,
    *,
    primitives: Sequence[PrimitiveLike] | None = None,
    max_time: float = DEFAULT_TIME,
) -> Conjecture | None:
    """A formula for `function`, confirmed to many digits on points that the search did not use.

    It is called with mpmath numbers, and must calculate at mpmath's precision of the moment.
    `ranges` is a pair (low, high), a list with one for each parameter, or a dict by name; the
    default is (0.5, 3). A `range` object stands for whole numbers. The time limit covers the calls.

    >>> import mpmath
    >>> def integral(a):
    ...     return mpmath.quad(lambda t: t**a * (1 - t), [0, 1])
    >>> closed_form(integral, (1, 4), max_time=60).expression
    1/((a + 1)*(a + 2))
    """
    budget = time_budget(max_time)
    if not callable(function) or isinstance(function, sympy.Symbol):
        raise TypeError(f"function must be callable, not {function!r:.60}")
    parameters = _parameters(function, ranges)
    choices: list[Any]
    if primitives is None:
        choices = [DEFAULT_NAMES, (*DEFAULT_NAMES, *_FURTHER_PRIMITIVES)]
    else:
        choices = [resolve_primitives(primitives)]
    arguments = function, parameters, choices, budget
    return budget.answer(best_in_time(budget, _conjectures, *arguments, prepare=load_search))


def _conjectures(
    function: Callable[..., Any],
    parameters: list[ParameterRange],
    choices: list[Any],
    budget: Budget,
) -> Iterator[Conjecture | None]:
    """Search with each choice of primitives in turn, until a formula passes every check.

    A formula is yielded after each further point, and None withdraws one that then fails.
    """
    sampler = FunctionSampler(function, parameters)
    rough = sampler.rough(budget.portion(_SAMPLING_SHARE))
    subject = sympy.Function("f")(*rough.columns)
    # Points without a value were left out, so this may be less than the ranges.
    tested = tuple(end for s, points in rough.columns.items() for end in between(s, points))
    whole = [p.symbol.name for p in parameters if isinstance(p.extent, range)]
    for place, primitives in enumerate(choices):
        share = _LAST_SEARCH_SHARE if place == len(choices) - 1 else _EARLY_SEARCH_SHARE
        seconds = usable_seconds(budget, share)
        shapes = searched_shapes(
            rough, budget=budget, primitives=primitives, integer=whole, max_time=seconds
        )
        for formula in (f for shape in shapes for f in _with_constants(shape, sampler)):
            if not formula.has(sympy.Float):
                formula = tidied(formula, partial(_is_same, formula, rough))
            for count in range(_LEAST_CHECKED, MOST_CHECKED + 1):
                if (evidence := sampler.evidence(formula, count)) is None:
                    yield None
                    break
                yield FunctionConjecture(formula, evidence, subject, tested)
            else:
                return


def _with_constants(shape: sympy.Expr, sampler: FunctionSampler) -> Iterator[sympy.Expr]:
    """Yield the shape if its constants are plain already, and then with its constants solved.

    The caller stops at a formula that holds, so the costly samples are taken only if need be.
    """
    floats = len(shape.atoms(sympy.Float))
    if not floats or sampler.is_double:
        yield shape
    while not sampler.is_double:
        fine = sampler.fine(floats + 4)
        if len(fine) and (formula := solve_constants(shape, fine)) is not None:
            yield formula
            return
        if not sampler.distrust():
            return


def _is_same(formula: sympy.Expr, samples: Samples, form: sympy.Expr) -> bool:
    """Whether another form has the formula's values at the samples' points."""
    original = Samples(samples.columns, samples.values(formula), _REWRITING_BITS)
    return original.agreement(form) is not None


def _parameters(function: Callable[..., Any], ranges: Any) -> list[ParameterRange]:
    """The parameters with their ranges, named by the function's signature or by `ranges`."""
    try:
        declared = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        declared = []
    positional = [p for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    names = [p.name for p in positional if p.default is p.empty]
    if isinstance(ranges, Mapping):
        given = {str(name): extent for name, extent in ranges.items()}
        if set(given) != set(names):
            names, expected = list(given), names
            if expected and (len(names) != len(expected) or set(names) & set(expected)):
                raise ValueError(f"ranges names {names}, but the function takes {expected}")
        extents = [given[name] for name in names]
    elif isinstance(ranges, list | tuple) and all(
        isinstance(r, list | tuple | range) for r in ranges
    ):
        if names and len(names) != len(ranges):
            raise ValueError(f"there are {len(ranges)} ranges, but the function takes {names}")
        names, extents = names or list(default_names(len(ranges))), list(ranges)
    else:
        names = names or ["x"]
        extents = [DEFAULT_RANGE if ranges is None else ranges] * len(names)
    check_names(names)
    if not 1 <= len(names) <= MAX_PARAMETERS:
        raise ValueError(f"there must be 1 to {MAX_PARAMETERS} parameters, not {len(names)}")
    parameters = [
        ParameterRange(sympy.Symbol(n), _extent(e, n)) for n, e in zip(names, extents, strict=True)
    ]
    if math.prod(len(e) if isinstance(e, range) else math.inf for e in extents) < 8:
        raise ValueError("the ranges must hold at least 8 points")
    return parameters


def _extent(given: Any, name: str) -> range | tuple[float, float]:
    """One parameter's range as the user gave it, checked."""
    if isinstance(given, range) and given:
        return given
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError(f"the range of {name} must be (low, high) or a range, not {given!r:.60}")
    try:
        low, high = (float(constant(end, "an end")) for end in given)
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"the range of {name} must be finite and run upwards, not {given!r:.60}")
    return low, high
