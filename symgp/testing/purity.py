"""Calling an operator, and seeing that it changes nothing and depends on its arguments alone."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sympy

from symgp.algebra.sites import walk
from symgp.gep.chromosome import Chromosome
from symgp.operators.context import Context
from symgp.semantics.individual import Individual
from symgp.testing.case import Case
from symgp.testing.results import Counterexample
from symgp.testing.subject import Subject

_REPEATS = 12  # Chance alone can make a few calls agree.


class Call(NamedTuple):
    """One call of an operator: its case, what it was given, and what it returned."""

    case: Case
    given: Sequence[Any]
    returned: Sequence[Any]


def pure_calls(subject: Subject, case: Case, seeds: int) -> list[Call]:
    """Calls with so many seeds, from the case's own upwards.

    They share a context, and the case's own seed comes last. It must then give what it gives in a
    new context, where the caches are empty. An operator that keeps state gets a new one each time.
    """
    context, calls = case.context(), []
    for seed in reversed(range(case.seed, case.seed + seeds)):
        context = case.context() if subject.keeps_state else context
        calls.append(_called(subject, replace(case, seed=seed), context))
        if case.kind == "expressions":  # A search scores them, which fills more caches.
            for parent in calls[-1].given:
                context.error(context.builder.intern(parent))
    before = _global_generators()
    fresh = _called(subject, case, case.context())
    for name, state in _global_generators().items():
        if state != before[name]:
            reason = f"it draws from the global generator of {name}; use the argument rng"
            raise Counterexample(subject.name, "seed_repeats", reason, case, fresh.returned)
    if _imprint(fresh.returned) != _imprint(calls[-1].returned):
        raise _unrepeatable(subject, case, fresh, calls[-1])
    return calls[::-1]


def _called(subject: Subject, case: Case, context: Context) -> Call:
    """Make one call, and raise a `Counterexample` if it fails or changes what it was given."""

    def failure(check: str, reason: str) -> Counterexample:
        return Counterexample(subject.name, check, reason, case)

    given = case.given(context)
    before, language = _imprint(given), _settings(context)
    try:
        returned = case.call(subject.operator, given, context)
    except Exception as error:
        raise failure("runs", f"it raised {type(error).__name__}: {error}") from error
    if not isinstance(returned, list | tuple):
        raise failure("runs", f"it must return a list, not a {type(returned).__name__}")
    if _imprint(given) != before:
        raise failure("parents_unchanged", "it changed what it was given; work on a copy")
    if _settings(context) != language:
        raise failure("context_unchanged", "it changed the context's language")
    for name in ("columns", "target", "weights"):
        if not np.array_equal(getattr(context.data, name), getattr(case.data, name)):
            raise failure("context_unchanged", f"it wrote to context.data.{name}; work on a copy")
    if (part := _overwritten(case, context)) is not None:
        reason = f"it wrote to the cached outputs of {case.shown(part)}; work on a copy"
        raise failure("context_unchanged", reason)
    return Call(case, given, returned)


def _settings(context: Context) -> tuple[Any, ...]:
    language = context.language
    return language, language.symbols, language.primitives, language.limits, language.rule


def _overwritten(case: Case, context: Context) -> sympy.Expr | None:
    """A part of a parent whose cached outputs are no longer right, if there is one."""
    if case.kind in ("chromosomes", "programs"):
        return None
    referee = Context(context.language, case.data)
    for parent in case.parents:
        for _, node in reversed(list(walk(context.builder.intern(parent)))):
            cached, right = context.outputs(node), referee.outputs(node)
            if right is not None and (cached is None or not np.array_equal(cached, right)):
                return node.expr
    return None


def _unrepeatable(subject: Subject, case: Case, fresh: Call, used: Call) -> Counterexample:
    """The failure for two calls that differ, which blames either the caches or the seed."""
    repeats = (_called(subject, case, case.context()) for _ in range(_REPEATS))
    other = next((c for c in repeats if _imprint(c.returned) != _imprint(fresh.returned)), None)
    shown = ", ".join(map(case.shown, (other or used).returned)) or "nothing"
    if other is None:
        check = "ignores_caches"
        reason = (
            f"after other calls in the same context, it gave {shown}. "
            "If it is meant to adapt, pass keeps_state=True"
        )
    else:
        check, reason = "seed_repeats", f"the same call also gave {shown}; draw only from rng"
    return Counterexample(subject.name, check, reason, case, fresh.returned)


def _global_generators() -> dict[str, Any]:
    state: Any = np.random.get_state()
    return {"random": random.getstate(), "numpy.random": (state[1].tobytes(), *state[2:])}


def _imprint(thing: Any) -> Any:
    """A copy of all that could be changed in place, to be compared with ==."""
    if isinstance(thing, sympy.Basic):
        return (type(thing), *map(_imprint, thing.args)) if thing.args else thing
    if isinstance(thing, Individual):
        return _imprint((thing.expressions, thing.error, thing.size, thing.genotype))
    if isinstance(thing, Chromosome):
        return _imprint((thing.layout, thing.symbols, thing.constants))
    if isinstance(thing, list | tuple):
        return tuple(map(_imprint, thing))
    return thing if isinstance(thing, int) else repr(thing)
