"""The formulas from which a search will choose its answer."""

from __future__ import annotations

import sympy

from symgp.engine.front import Front, undominated
from symgp.inference.appraisal import Candidate

# Gains below these come from refitting the same formula: in nats, and as a share of the error.
_LEAST_SHORTENING, _LEAST_GAIN = 1e-3, 1e-4


class Finalists:
    """The finalists are two Pareto fronts over size: by error, and by description length.

    A method that does not appraise its formulas offers them to `by_error` alone.
    """

    def __init__(self) -> None:
        self.by_error = Front()
        self._shortest: dict[int, Candidate] = {}

    def would_keep(self, candidate: Candidate) -> bool:
        """Whether nothing as small has as short a description, or else as low an error."""
        length = candidate.description_length + _LEAST_SHORTENING
        rivals = (rival for size, rival in self._shortest.items() if size <= candidate.size)
        if all(length < rival.description_length for rival in rivals):
            return True
        smaller = (member for member in self.by_error.members() if member.size <= candidate.size)
        return all(candidate.error < (1 - _LEAST_GAIN) * member.error for member in smaller)

    def keep(self, candidate: Candidate) -> None:
        self.by_error.offer(candidate)
        holder = self._shortest.setdefault(candidate.size, candidate)
        if candidate.description_length < holder.description_length:
            self._shortest[candidate.size] = candidate

    def formulas(self) -> list[sympy.Expr]:
        """The members of both fronts, the best first."""
        shortest = undominated(self._shortest.values(), lambda c: (c.size, c.description_length))
        members = (*reversed(shortest), *reversed(self.by_error.members()))
        return list(dict.fromkeys(member.expressions[0] for member in members))
