"""Working out what an operator takes, from its name, its signature or a few calls."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any, get_args

import numpy as np

from symgp.gep.breeding import steps
from symgp.gep.chromosome import random_chromosome
from symgp.methods.gep_options import GEPOptions
from symgp.operators.branches import RandomBranches
from symgp.operators.catalogue import CATALOGUE, Entry
from symgp.operators.initialisation import RandomTrees
from symgp.operators.parameters import require_number
from symgp.operators.reproduction import reproduction
from symgp.operators.selection import SemanticSelection
from symgp.testing.case import ON_POPULATIONS, Case, Kind

# A move's new constants start faint, and not at zero.
_TOLERANCE, _MOVE_TOLERANCE = 1e-9, 1e-6
# An unknown operator is called so often in each way, on parents from so many samples.
_PROBES, _SAMPLES = 6, 3
_MOST_PARENTS = 10


@dataclass(frozen=True)
class Subject:
    """An operator, what it takes, and what it promises."""

    operator: Any
    name: str
    kind: Kind
    parents: int
    claims: tuple[Any, ...] = ()
    within_limits: bool = True
    may_copy: bool = False
    keeps_state: bool = False
    tolerance: float = _TOLERANCE


def subject_of(operator: Any, kind: Kind | None, parents: int | None, setting: Case) -> Subject:
    """The operator with its kind and number of parents, which are worked out unless given.

    `setting` has the rows and the language in which to try an operator that is not known.
    """
    if kind is not None and kind not in get_args(Kind):
        raise ValueError(f"unknown kind {kind!r}; choose from {', '.join(get_args(Kind))}")
    if parents is not None:
        require_number("parents", parents, 0, _MOST_PARENTS, whole=True)
    if isinstance(operator, str):
        known = _named(operator)
        count = known.parents if parents is None else parents
        return replace(known, kind=kind or known.kind, parents=count)
    if isinstance(operator, type):
        raise TypeError(f"the operator must be an instance, such as {operator.__name__}()")
    if not callable(operator):
        raise TypeError(f"the operator must be callable or a name, not {operator!r}")
    for entry in CATALOGUE.values():
        if entry.operator == operator:
            return subject_of(entry.name, kind, parents, setting)
    name = getattr(operator, "__name__", type(operator).__name__)
    kind = kind or ("programs" if setting.architecture else _declared_kind(operator))
    if kind in ON_POPULATIONS:
        return Subject(operator, name, kind, 0)
    if kind == "programs" and setting.architecture is None:
        raise ValueError("an operator on programs needs their `architecture`")
    if kind is None or parents is None:
        kinds: list[Kind] = [kind] if kind else ["expressions", "chromosomes"]
        kind, parents = _tried(operator, kinds, parents, setting)
    return Subject(operator, name, kind, parents)


def _named(name: str) -> Subject:
    wanted = name.strip().lower().replace("-", "_")
    if wanted in CATALOGUE:
        return _catalogued(CATALOGUE[wanted])
    if step := steps().get(wanted):
        return Subject(step.operator, wanted, "chromosomes", step.parents)
    raise ValueError(f"unknown operator {name!r}; choose from {', '.join([*CATALOGUE, *steps()])}")


def _catalogued(entry: Entry) -> Subject:
    kind: Any = entry.kind if entry.kind in ON_POPULATIONS else "expressions"
    return Subject(
        entry.operator,
        entry.name,
        kind,
        entry.parents,
        tuple(sorted(entry.invariants)),
        entry.within_limits,
        may_copy=entry.operator is reproduction,
        keeps_state=entry.keeps_state,
        tolerance=_MOVE_TOLERANCE if entry.kind == "move" else _TOLERANCE,
    )


def _declared_kind(operator: Any) -> Kind | None:
    """The kind of operator on populations that the signature shows, or None for any other."""
    if isinstance(operator, SemanticSelection):
        return "selection"
    signature = inspect.signature(operator)
    try:
        names = list(signature.bind(None, None, None).arguments)
    except TypeError:
        raise TypeError(f"an operator takes (parents, context, rng), not {signature}") from None
    if names[0] != "population":
        return None
    return "selection" if names[2:] == ["rng"] and names[1] != "context" else "population_step"


def _tried(
    operator: Any, kinds: Sequence[Kind], parents: int | None, setting: Case
) -> tuple[Kind, int]:
    """The kind and number of parents that raise least often; one parent if two are never mixed."""
    context, samples = setting.context(), {kind: _samples(kind, setting) for kind in kinds}

    def children_of(kind: Kind, places: Sequence[int], seed: int) -> Any:
        chosen = [samples[kind][place % _SAMPLES] for place in places]
        case = replace(setting, parents=chosen, kind=kind, seed=seed)
        try:
            return case.call(operator, case.given(context), context)
        except Exception as error:  # The checks will report it, with a shrunk case.
            return error

    def errors(kind: Kind, count: int) -> int:
        results = (children_of(kind, range(i, i + count), i) for i in range(_PROBES))
        return sum(isinstance(result, Exception) for result in results)

    def mixes(kind: Kind) -> bool:
        """Whether changing one parent ever changes a child other than its own."""
        for i in range(_SAMPLES * _PROBES):
            for place, changed in enumerate([(i + 2, i + 1), (i, i + 2)]):
                before, after = children_of(kind, (i, i + 1), i), children_of(kind, changed, i)
                if _others(before, place) != _others(after, place):
                    return True
        return False

    counts = (2, 1) if parents is None else (parents,)
    raised = {(kind, count): errors(kind, count) for kind in kinds for count in counts}
    kind, count = min(raised, key=raised.__getitem__)
    if parents is None and raised[kind, 1] == raised[kind, 2] < _PROBES:
        count = 2 if mixes(kind) else 1
    return kind, count


def _others(children: Any, place: int) -> str:
    """The children as text, less one parent's own, since a mutation may give one for each."""
    is_list = isinstance(children, list | tuple)
    return repr([c for i, c in enumerate(children) if i != place] if is_list else children)


def _samples(kind: Kind, setting: Case) -> list[Any]:
    """Three unlike parents that no operator should find hard."""
    rng, language = np.random.default_rng(0), setting.language()
    if kind == "programs" and setting.architecture:
        return [
            RandomBranches(setting.architecture, RandomTrees())(None, rng) for _ in range(_SAMPLES)
        ]
    if kind == "chromosomes":
        layout = GEPOptions(cells=2).layout(language)
        return [random_chromosome(layout, rng) for _ in range(_SAMPLES)]
    x, y, z = islice(cycle(language.symbols), 3)
    return [x * y + 2, x**2 * z - 3 * y + z, y * (z + 4) * (x**2 + 5) + x]
