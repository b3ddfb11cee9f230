"""Finding a large formula part by part.

An outline of flexible parts is fitted first. Then one piece at a time is replaced by a formula,
while the others stand in. Each replacement lowers the error, which makes the next piece easier to
tell. A formula can also be taken apart again, and its doubtful pieces sought afresh.
"""

from __future__ import annotations

import math
from collections import Counter

import numpy as np
import sympy

from symgp.algebra.language import Language
from symgp.bank.periodogram import Periodogram
from symgp.engine.budget import Budget
from symgp.fitting.fitter import Fitter, fit_constants
from symgp.fitting.plan import LoosePlan
from symgp.search import tuning
from symgp.search.evolution.child_fitting import pruning_allowance
from symgp.search.large.piece_search import PieceSearch, Way
from symgp.semantics.dataset import Dataset
from symgp.semantics.tolerance import EXACT_ERROR
from symgp.taylor.assemblies.assembly import Assembly
from symgp.taylor.assemblies.formulas import as_part, taken_apart, written
from symgp.taylor.assemblies.outline import Outliner
from symgp.taylor.assemblies.pieces import Opening, Piece, pieces_of

# A flexible piece is sought in each of these ways in turn. After that it gets the best formula that
# a rigid search finds, however poor.
_WAYS = (Way(frees_shared=True), Way(frees_all=True, effort=2), Way(takes_lesser=True, effort=3))
_LAST_RESORT = Way(is_rigid=True)
# An outline with this error tells small formulas apart. A finer one only gathers patches.
_FINE_ERROR = 1e-10
# Polynomials suit a piece badly if it needs more coefficients than this. It then holds most of the
# error, so it is sought at once.
_LARGE_PIECE = 44
# From an outline with a greater error, no piece can be read.
_READABLE_ERROR = 1e-2
# A periodogram without amplitudes is cheap up to so many columns.
_MOST_COLUMNS_FOR_WAVES = 12
# An outline that leaves more than this share of the best formula's error shows nothing new.
_CLEAR_GAIN = 0.9
# Lengths that differ by less than this are alike, since flexible parts overfit a little.
_SLACK = 15.0
# A revision ends after so many searches without a gain, each of this effort.
_MOST_IDLE, _REVISING_EFFORT = 6, 3
# A piece whose form costs more may be an imitation, even if it fits.
_SUSPECT_NATS = 20.0
# A correction in more columns can do all that one in fewer does, so each column counts this much.
_HANDICAP_PER_COLUMN = 1.1


class Assembler:
    """An assembler proposes sums of products of small formulas, for the rows of `data`.

    `latest` is the assembly of the last formula that it gave.
    """

    def __init__(
        self, language: Language, data: Dataset, budget: Budget, rng: np.random.Generator
    ) -> None:
        self._language, self._data, self._budget, self._rng = language, data, budget, rng
        self._outliner, self._fitter = Outliner(data.columns), Fitter(data, budget)
        self._pieces = PieceSearch(language, data, self._outliner, budget, rng)
        self._constant = Assembly.constant(data.target, self._fitter.scale, budget)
        self._tries: Counter[tuple[tuple[int, ...], bool]] = Counter()
        self.latest = self._constant

    @np.errstate(all="ignore")
    def assembled(self, error_to_beat: float) -> sympy.Expr | None:
        """A formula from a fresh outline, if that has several pieces and beats the error."""
        outline = self._outlined(self._constant)
        if not _beats(outline, error_to_beat) or len(pieces_of(outline)) < 2:
            return None
        return self._fitted(self._completed(outline))

    @np.errstate(all="ignore")
    def could_beat(self, error: float) -> bool:
        """Whether an error is more than noise, as far as its size or a fresh outline shows."""
        return error < tuning.ROUGH_ASSEMBLY or _beats(self._outlined(self._constant), error)

    @np.errstate(all="ignore")
    def revised(self, formula: sympy.Expr) -> sympy.Expr | None:
        """The formula with its doubtful pieces sought afresh; None if it does not come apart."""
        parts = taken_apart(self._language.builder.canonical(formula), self._constant, self._data)
        if parts is None or len(pieces_of(parts)) < 2:
            return None
        self._tries.clear()
        assembly, idle = parts.fitted(), 0
        by_length = sorted(pieces_of(assembly), key=lambda piece: piece.nats)
        suspects = [piece.key for piece in by_length if piece.nats > _SUSPECT_NATS]
        while assembly.error > EXACT_ERROR and idle < _MOST_IDLE and not self._budget.exhausted():
            # The piece that holds the misfit takes turns with those that are only long.
            piece = self._most_wrong(assembly)
            if suspects and (piece is None or idle % 2):
                key = suspects.pop()
                piece = next((each for each in pieces_of(assembly) if each.key == key), piece)
            if piece is None:
                break
            way = _WAYS[self._rng.integers(len(_WAYS))]._replace(effort=_REVISING_EFFORT)
            better = self._pieces.replaced(assembly, piece, way, assembly.length - _SLACK)
            assembly, idle = (assembly, idle + 1) if better is None else (better, 0)
        return self._fitted(self._completed(self._outlined(assembly)))

    def _most_wrong(self, assembly: Assembly) -> Piece | None:
        """The piece that would gain most from a flexible correction, if any would gain."""
        worst, least = None, 1.0
        for piece in pieces_of(assembly):
            impact = Opening(assembly, piece, []).impact
            left = self._outliner.left_after_correction(assembly, piece.axes, impact)
            if (left := left * _HANDICAP_PER_COLUMN ** len(piece.axes)) < least:
                worst, least = piece, left
        return worst

    def _outlined(self, assembly: Assembly) -> Assembly:
        """The assembly improved until it is fine, or has a new piece that is large."""
        while assembly.error > _FINE_ERROR and not self._budget.exhausted():
            if (better := self._outliner.improved(assembly) or self._with_wave(assembly)) is None:
                break
            assembly = better
            new = (piece for piece in pieces_of(assembly) if not self._tries[piece.key])
            if assembly.error < _READABLE_ERROR and any(p.size > _LARGE_PIECE for p in new):
                break
        return assembly

    def _with_wave(self, assembly: Assembly) -> Assembly | None:
        """The assembly plus a wave that is too fast for polynomials, if there is one."""
        if assembly.error < _READABLE_ERROR or len(self._data.symbols) > _MOST_COLUMNS_FOR_WAVES:
            return None
        builder, rest = self._language.builder, assembly.residual / assembly.scale
        budget = self._budget
        periodogram = Periodogram(
            self._language, self._data, budget, lambda: not budget.exhausted()
        )
        waves = periodogram.waves(rest, [builder.one])
        if not waves:
            return None
        fit = fit_constants(waves[0].expr, self._data.with_target(rest), budget)
        if (part := as_part(builder.canonical(fit.expression), self._data)) is None:
            return None
        trial = assembly.with_term(len(assembly.terms), (part,)).fitted()
        return trial if trial.length < assembly.length else None

    def _completed(self, assembly: Assembly) -> Assembly:
        """The assembly with a formula for each flexible piece: a good one, or at last any."""
        search, tries = self._pieces, self._tries
        while not self._budget.exhausted():
            pieces = [piece for piece in pieces_of(assembly) if piece.is_ready]
            piece = min(pieces, key=lambda each: (tries[each.key], -each.size), default=None)
            if piece is None or (turn := tries[piece.key]) > 2 * len(_WAYS):
                break
            tries[piece.key] += 1
            if turn >= len(_WAYS):
                assembly = search.replaced(assembly, piece, _LAST_RESORT, math.inf) or assembly
            elif better := search.replaced(assembly, piece, _WAYS[turn], assembly.length + _SLACK):
                # After a last resort, the outline would only patch the misfit that it left.
                assembly = better if max(tries.values()) > len(_WAYS) else self._outlined(better)
        return assembly

    def _fitted(self, assembly: Assembly) -> sympy.Expr:
        """The assembly as a formula, with all its constants fitted and pruned together."""
        self.latest, whole = assembly, written(assembly, self._language.builder)
        plan = LoosePlan(whole, self._language)
        error = self._fitter.fit(
            plan,
            tolerance=tuning.CHILD_TOLERANCE,
            max_steps=tuning.CHILD_STEPS,
            allowance=pruning_allowance(self._data.observations),
        )
        return (plan.fitted() if error < math.inf else whole).expr


def _beats(outline: Assembly, error: float) -> bool:
    """Whether an outline is finer than noise, or would clearly beat an error on unseen rows."""
    foreseen = outline.error / (1 - outline.size / len(outline.target)) ** 2
    is_better = foreseen < min(_CLEAR_GAIN * error, _READABLE_ERROR)
    return outline.error < tuning.ROUGH_ASSEMBLY or is_better
