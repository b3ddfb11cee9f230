"""Gene expression programming under the caller's own loss, with ADFs that all outputs share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget
from symgp.engine.driver import drive
from symgp.engine.loop import Observer, evolve
from symgp.engine.stop_reason import StopReason
from symgp.gep.decoding import Decoder
from symgp.methods.gep import GeneExpressionProgramming, require_selection_by_error
from symgp.methods.gep_options import GEPOptions
from symgp.methods.gep_scoring import ChromosomeScorer, small_cache
from symgp.operators.context import Context
from symgp.operators.parameters import require_number
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.semantics.values import Values

ErrorOf = Callable[[np.ndarray], float]


class Evolved(NamedTuple):
    """This is the best individual and its program, both with an expression for each output."""

    best: Individual
    program: Program
    stop_reason: StopReason


def evolve_cells(
    language: Language,
    data: Dataset,
    outputs: int,
    error_of: ErrorOf,
    options: GEPOptions,
    budget: Budget,
    rng: np.random.Generator,
    observe: Observer | None = None,
) -> Evolved:
    """Minimise `error_of(values)`, where `values[k]` is output k on the rows of `data`.

    The values are finite, and the error must depend on nothing else, since it is remembered. The
    search stops at an error of `options.target_loss`, so shift one that can be negative. Of equal
    errors the smallest formulas win. `observe` sees every individual, and may give a reason to
    stop. Ctrl-C ends the search, and the best so far is returned.

    >>> from symgp.algebra.language import Limits
    >>> from symgp.algebra.primitives import resolve_primitives
    >>> data = Dataset.of(["x"], [[1.0, 2.0, 3.0]], np.zeros(3))
    >>> language = Language(data.symbols, resolve_primitives(["+", "*"]), Limits())
    >>> wanted = np.array([data.columns[0] ** 2, data.columns[0] ** 4])
    >>> found = evolve_cells(
    ...     language, data, 2, lambda values: np.abs(values - wanted).sum(),
    ...     GEPOptions(constants=0), Budget(max_evaluations=20_000), np.random.default_rng(0),
    ... )
    >>> found.best.expressions
    (x**2, x**4)
    """
    require_number("outputs", outputs, 1, 10_000, whole=True)
    require_selection_by_error(options)
    context = Context(language, data, meter=budget, values=small_cache(data))
    scorer = ChromosomeScorer(context, partial(_joint_error, context, error_of), outputs)
    algorithm = GeneExpressionProgramming(options, scorer)
    best = Individual((), math.inf, 0)

    def keep_best(individual: Individual) -> StopReason | None:
        nonlocal best
        if (individual.error, individual.size) < (best.error, best.size):
            best = individual
        if observe is not None and (reason := observe(individual)):
            return reason
        return StopReason.TARGET_LOSS if individual.error <= options.target_loss else None

    def conclude(reason: StopReason) -> Evolved:
        if not best.expressions:
            raise ValueError(f"no formulas with a finite error were found before {reason}")
        return Evolved(best, Decoder(language).program(best.genotype, best.expressions), reason)

    return drive(lambda: evolve(algorithm, budget, rng, keep_best), conclude, budget)


def _joint_error(context: Context, error_of: ErrorOf, cells: Sequence[Interned]) -> float:
    values = np.empty((len(cells), len(context.data)))
    try:
        with Values.guard():
            for row, cell in enumerate(cells):
                values[row] = context.values.of(cell)
    except FloatingPointError:
        return math.inf
    if not np.isfinite(values).all():
        return math.inf
    error = float(error_of(values))
    return error if error < math.inf else math.inf
