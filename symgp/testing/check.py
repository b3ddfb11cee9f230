"""`check_operator`: the search for a counterexample, and shrinking it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from random import Random
from typing import Any
from unittest.mock import patch

import numpy as np
import sympy
from hypothesis import Phase, Verbosity, errors, find, settings
from hypothesis import strategies as st

from symgp.algebra.language import Limits
from symgp.algebra.primitives import PrimitiveLike, resolve_primitives
from symgp.algebra.programs.adf_branches import Architecture
from symgp.methods.gep_options import GEPOptions
from symgp.operators.parameters import require_number
from symgp.process.turns import thread_safe, turn
from symgp.semantics.dataset import Dataset
from symgp.testing import drawing
from symgp.testing.case import Case, Kind, as_dataset
from symgp.testing.examination import Examination
from symgp.testing.results import Counterexample, NeverApplied, Report
from symgp.testing.strategies import NAMES
from symgp.testing.subject import subject_of

# A change to a parent changes what a seed does with it, so shrinking needs more of them.
_SEEDS, _SHRINKING_SEEDS = 3, 6
_MOST_SHRINKS = 250
_MOST_ROUNDS = 6  # of `examples` cases, while some claim has hardly been tested
_LOOSEST_TOLERANCE = 1e-2
_HABITS = (
    "hypothesis.internal.conjecture.providers.HypothesisProvider._maybe_draw_constant",
    "hypothesis.internal.conjecture.engine.ConjectureRunner.generate_mutations_from",
)


@thread_safe
def check_operator(
    operator: Any,
    *claims: Any,
    examples: int = 200,
    seed: int = 0,
    kind: Kind | None = None,
    parents: int | None = None,
    genomes: Any = None,
    data: Any = None,
    primitives: Iterable[PrimitiveLike] | None = None,
    limits: Limits | None = None,
    options: GEPOptions | None = None,
    architecture: Architecture | None = None,
    cases: Sequence[Case] | None = None,
    within_limits: bool | None = None,
    may_copy: bool | None = None,
    keeps_state: bool | None = None,
    tolerance: float | None = None,
) -> Report:
    """Try an operator on drawn cases, and raise an `AssertionError` unless every check holds.

    The operator is a callable, or a name from the catalogue or of a GEP step. It must change
    neither its parents nor the context, give valid children, and give the same ones for a seed
    whatever came before. `claims` are names from `INVARIANTS`, added to the catalogue's, or
    functions of `(parents, child, context)` that return True, False, or None for "does not apply".

    A failure is a `Counterexample`, shrunk, or `NeverApplied` if no case tested some check.

    `kind` and the number of `parents` are worked out unless given. `genomes` (a list or a strategy
    of parents), `data` (a pair `(X, y)`, a `Dataset` or a strategy), `primitives`, `limits` and
    GEP's `options` fix what is otherwise drawn. `cases` are tried in place of drawn ones. Typed
    programs need their `architecture`, unless the operator has one as an attribute.

    `within_limits=False` lets children leave the language, `may_copy=True` lets them all be copies,
    and `keeps_state=True` lets earlier calls in one context matter. `tolerance` is the relative
    rounding error that comparisons of outputs forgive.

    >>> def grow(parents, context, rng):
    ...     return [context.admit(context.builder.canonical(2 * parents[0]), parents[0])]
    >>> check_operator(grow, "keeps_parity", examples=10).proved
    ('keeps_parity',)
    >>> try:
    ...     check_operator(grow, "shrinks")
    ... except AssertionError as error:
    ...     print(error.case.parents, error.children, error.reason)
    (x,) (2*x,) the child has 3 nodes, and its first parent has 1
    """
    require_number("examples", examples, 1, 1e6, whole=True)
    require_number("seed", seed, 0, 2**64, whole=True)
    if tolerance is not None:
        require_number("tolerance", tolerance, 0, _LOOSEST_TOLERANCE)
    for value, wanted in ((limits, Limits), (options, GEPOptions), (architecture, Architecture)):
        if value is not None and not isinstance(value, wanted):
            raise TypeError(f"expected {wanted.__name__} or None, not {value!r}")
    if cases is not None and not (cases and all(isinstance(case, Case) for case in cases)):
        raise TypeError(f"cases must be a list of at least one Case, not {cases!r}")
    own = getattr(operator, "architecture", None)
    architecture = architecture or (own if isinstance(own, Architecture) else None)
    rows = data if data is None or isinstance(data, st.SearchStrategy) else as_dataset(data)
    fixed = drawing.FixedChoices(
        _as_strategy(genomes),
        st.just(rows) if isinstance(rows, Dataset) else rows,
        None if primitives is None else resolve_primitives(primitives),
        limits,
        options,
        architecture,
    )
    setting = cases[0] if cases else _setting(rows, fixed)
    subject = subject_of(operator, kind or ("chromosomes" if options else None), parents, setting)
    stated: dict[str, Any] = {
        "claims": (*subject.claims, *claims),
        "within_limits": within_limits,
        "may_copy": may_copy,
        "keeps_state": keeps_state,
        "tolerance": tolerance,
    }
    subject = replace(subject, **{key: value for key, value in stated.items() if value is not None})
    examination = Examination(subject)
    if cases:
        for case in cases:
            examination.examine(replace(case, kind=subject.kind), _SEEDS)
        return examination.report()
    random = Random(int(seed))
    for _ in range(_MOST_ROUNDS):
        if failure := _smallest_failure(examination, fixed, int(examples), random):
            raise failure
        if not examination.wants_more():
            break
    return examination.report()


def _as_strategy(genomes: Any) -> st.SearchStrategy[Any] | None:
    if genomes is None or isinstance(genomes, st.SearchStrategy):
        return genomes
    if not isinstance(genomes, list | tuple) or not genomes:
        raise TypeError(f"genomes must be a strategy or a list of parents, not {genomes!r}")
    if texts := [genome for genome in genomes if isinstance(genome, str | int | float)]:
        raise TypeError(f"a parent cannot be {texts[0]!r}; symgp.parse makes an expression of text")
    return st.sampled_from(genomes)


def _setting(rows: Any, fixed: drawing.FixedChoices) -> Case:
    """A case without parents, in whose rows and language an unknown operator can be tried."""
    if not isinstance(rows, Dataset):
        table = np.random.default_rng(0).uniform(1, 3, (4, 8))
        rows = Dataset.of(NAMES, table[1:], table[0])
    return Case((), rows, primitives=fixed.primitives, architecture=fixed.architecture)


class _ShrunkEnough(BaseException):
    """A signal that ends a search. Hypothesis would take an `Exception` for one more failure."""


def _smallest_failure(
    examination: Examination, fixed: drawing.FixedChoices, examples: int, random: Random
) -> Counterexample | None:
    """A shrunk failure among so many drawn cases, or None if all of them pass."""
    failures: list[Counterexample] = []
    shrinks = 0

    def fails(case: Case) -> bool:
        nonlocal shrinks
        if failures:
            shrinks += 1
        if shrinks > _MOST_SHRINKS:
            raise _ShrunkEnough
        try:
            examination.examine(case, _SHRINKING_SEEDS if failures else _SEEDS)
        except Counterexample as failure:
            if not failures or failure.check == failures[0].check:
                failures.append(failure)
                return True
        return False

    quiet = settings(
        max_examples=examples,
        phases=(Phase.generate, Phase.shrink),
        verbosity=Verbosity.quiet,
        backend="hypothesis",
        derandomize=False,
        database=None,
        deadline=None,
    )
    strategy = drawing.cases(examination.subject, fixed)
    try:
        with turn(_independent_draws), suppress(errors.NoSuchExample, _ShrunkEnough):
            find(strategy, fails, settings=quiet, random=random)
    except errors.Flaky:  # An operator that does not repeat has been caught at it by now.
        if not failures:
            raise
    except errors.Unsatisfiable:
        raise NeverApplied(
            "no drawn parents were within the language; `genomes` must hold only the data's "
            "variables, and keep to `primitives` and `limits`"
        ) from None
    return min(reversed(failures), key=_case_size, default=None)


def _case_size(failure: Counterexample) -> tuple[int, int]:
    """The nodes of the failing case's parents, and then the cells of its data."""
    case = failure.case
    sizes = (
        sum(1 for _ in sympy.preorder_traversal(getattr(parent, "symbols", parent)))
        for parent in case.parents
    )
    return sum(sizes), case.data.columns.size


@contextmanager
def _independent_draws() -> Iterator[None]:
    """Turn off two habits of Hypothesis for which it has no setting.

    It mixes in literals from all imported source and caches them in ./.hypothesis, so a seed's
    cases would depend on what is imported. And it spends most cases on near copies of the last.
    These names are private. In a release that lacks one, the checks run with that habit.
    """
    with ExitStack() as patches:
        for name in _HABITS:
            with suppress(ImportError, AttributeError):
                patches.enter_context(patch(name, _nothing))
        yield


def _nothing(*arguments: Any, **keywords: Any) -> None:
    return None
