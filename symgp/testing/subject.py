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
_PROBES = 6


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
    """`setting` has the rows and the language in which to try an operator that is not known."""
    if kind is not None and kind not in get_args(Kind):
        raise ValueError(f"unknown kind {kind!r}; choose from {', '.join(get_args(Kind))}")
    if parents is not None:
        require_number("parents", parents, 0, 10, whole=True)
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
    """The way of calling that raises least often; with one parent if two are never mixed."""
    context, samples = setting.context(), {kind: _samples(kind, setting) for kind in kinds}

    def outcome(kind: Kind, places: Sequence[int], seed: int) -> Any:
        chosen = [samples[kind][place % 3] for place in places]
        case = replace(setting, parents=chosen, kind=kind, seed=seed)
        try:
            return case.call(operator, case.given(context), context)
        except Exception as error:  # The checks will report it, with a shrunk case.
            return error

    def errors(way: tuple[Kind, int]) -> int:
        results = (outcome(way[0], range(i, i + way[1]), i) for i in range(_PROBES))
        return sum(isinstance(result, Exception) for result in results)

    counts = (2, 1) if parents is None else (parents,)
    raised = {(kind, count): errors((kind, count)) for kind in kinds for count in counts}
    kind, count = min(raised, key=raised.__getitem__)
    if parents is None and raised[kind, 1] == raised[kind, 2] < _PROBES:
        mixes = (
            _others(outcome(kind, (i, i + 1), i), place) != _others(outcome(kind, swap, i), place)
            for i in range(3 * _PROBES)
            for place, swap in enumerate([(i + 2, i + 1), (i, i + 2)])
        )
        count = 2 if any(mixes) else 1
    return kind, count


def _others(children: Any, place: int) -> str:
    """All but one parent's own child, since a mutation may give a child for each parent."""
    is_list = isinstance(children, list | tuple)
    return repr([c for i, c in enumerate(children) if i != place] if is_list else children)


def _samples(kind: Kind, setting: Case) -> list[Any]:
    """Three unlike parents that no operator should find hard."""
    rng, language = np.random.default_rng(0), setting.language()
    if kind == "programs" and setting.architecture:
        return [RandomBranches(setting.architecture, RandomTrees())(None, rng) for _ in range(3)]
    if kind == "chromosomes":
        layout = GEPOptions(cells=2).layout(language)
        return [random_chromosome(layout, rng) for _ in range(3)]
    x, y, z = islice(cycle(language.symbols), 3)
    return [x * y + 2, x**2 * z - 3 * y + z, y * (z + 4) * (x**2 + 5) + x]
