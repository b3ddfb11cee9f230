"""The formulas from which a search will choose its answer."""

from __future__ import annotations

import math

import sympy

from symgp.algebra.interning import InternTable
from symgp.algebra.sites import walk
from symgp.algebra.skeleton import Skeletons
from symgp.engine.front import Front, undominated
from symgp.inference.appraisal import Candidate
from symgp.search import tuning
from symgp.semantics.derivation import Trail

# The variables, a key of the skeleton, and the size.
Form = tuple[tuple[str, ...], int, int]

# Gains below these come from refitting the same formula: in nats, and as a share of the error.
_LEAST_SHORTENING, _LEAST_GAIN = 1e-3, 1e-4


def form_of(expr: sympy.Expr) -> Form:
    """A key, the same in every process, for the formulas that differ only in their floats."""
    table, names = InternTable(), sorted(symbol.name for symbol in expr.free_symbols)
    for name in names:  # A skeleton knows its variables by the order in which they were met.
        table.intern(sympy.Symbol(name))
    node = table.intern(expr)
    # An offset in an exponent is only the coefficient outside it, written another way.
    sums = (site.args[0] for _, site in walk(node) if site.head is sympy.exp)
    offsets = [total for total in sums if total.head is sympy.Add and total.args[0].value]
    size = node.size - sum(1 + (len(total.args) == 2) for total in offsets)
    return tuple(names), Skeletons().of(node)[1], size


class Finalists:
    """The finalists are two Pareto fronts over size: by error, and by description length.

    Beside them, a pool holds the best of each form that is nearly as probable as the best of all.
    A method that does not appraise its formulas offers them to `by_error` alone.
    """

    def __init__(self) -> None:
        self.by_error = Front()
        self._shortest: dict[int, Candidate] = {}
        self._pool: dict[Form, Candidate] = {}
        self._longest_pooled = math.inf

    def would_keep(self, candidate: Candidate) -> bool:
        """Whether nothing as small has as short a description, or else as low an error."""
        length = candidate.description_length + _LEAST_SHORTENING
        rivals = (rival for size, rival in self._shortest.items() if size <= candidate.size)
        if all(length < rival.description_length for rival in rivals):
            return True
        smaller = (member for member in self.by_error.members() if member.size <= candidate.size)
        return all(candidate.error < (1 - _LEAST_GAIN) * member.error for member in smaller)

    def keep(self, candidate: Candidate) -> None:
        self.add_to_pool(candidate)
        self.by_error.offer(candidate)
        holder = self._shortest.setdefault(candidate.size, candidate)
        if candidate.description_length < holder.description_length:
            self._shortest[candidate.size] = candidate

    def add_to_pool(self, candidate: Candidate) -> None:
        """Offer it to the pool alone, which has no bearing on the search.

        A candidate that only repeats a form of the pool takes on the trail of its first finding.
        """
        if not candidate.description_length < self._longest_pooled:
            return
        form = form_of(candidate.genome)
        holder = self._pool.setdefault(form, candidate)
        if abs(holder.description_length - candidate.description_length) < tuning.REAL_GAIN:
            candidate.trail = holder.trail
        if candidate.description_length < holder.description_length:
            self._pool[form] = candidate
        # Ties go by form, so that the pool does not depend on the order of the offers.
        ranked = sorted(self._pool.items(), key=lambda item: (item[1].description_length, item[0]))
        self._longest_pooled = longest = ranked[0][1].description_length + tuning.POOL_REACH
        self._pool = {f: c for f, c in ranked[: tuning.POOL_SIZE] if c.description_length < longest}

    def pool(self) -> list[sympy.Expr]:
        """The formulas of the pool, the best first."""
        return [candidate.genome for candidate in self._pool.values()]

    def formulas(self) -> list[sympy.Expr]:
        """The members of both fronts, the best first."""
        shortest = undominated(self._shortest.values(), lambda c: (c.size, c.description_length))
        members = (*reversed(shortest), *reversed(self.by_error.members()))
        return list(dict.fromkeys(member.expressions[0] for member in members))

    def trails(self) -> dict[sympy.Expr, Trail]:
        """How each formula of the fronts and the pool was found, if it is a candidate."""
        held = (*self._pool.values(), *self.by_error.members(), *self._shortest.values())
        return {member.genome: member.trail for member in held if isinstance(member, Candidate)}
