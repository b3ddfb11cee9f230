"""The pieces of an assembly, and the smaller regression problem that each of them is.

Neighbours that share a column can trade any function of it: f(x, y) + g(y, z) does not change if f
gains h(y) and g loses it. So a piece may be sought only up to such a function, its gauge, which
then becomes a part of its own.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from symgp.semantics.dataset import Dataset
from symgp.taylor.assemblies.assembly import Assembly, Part, Slot, solved

# Rows on which a piece has less than this share of its typical impact say little about it.
_LEAST_IMPACT = 0.1
# Directions of leeway below this share of the strongest only repeat the others.
_LEAST_LEEWAY = 1e-9
# Rounds of fitting a factor's gauges in turn.
_ALTERNATIONS = 3


class Piece(NamedTuple):
    """A piece is the parts in the same `axes` that are added, or are multiplied in one term.

    It has `size` coefficients, and its formulas cost `nats`. Flexible neighbours use the `shared`
    axes too, and the `lesser` neighbours use no other axes. It `is_ready` for a formula if it is
    flexible, and is not lesser than a flexible neighbour, with which it could trade all of itself.
    """

    axes: tuple[int, ...]
    is_factor: bool
    slots: list[Slot]
    size: int
    nats: float
    shared: tuple[int, ...]
    lesser: list[Slot]
    is_ready: bool

    @property
    def key(self) -> tuple[tuple[int, ...], bool]:
        """What stays the same about a piece while the assembly changes."""
        return self.axes, self.is_factor

    def with_lesser(self) -> Piece:
        return self._replace(slots=sorted(self.slots + self.lesser), lesser=[])


class _Operand(NamedTuple):
    """An operand of a sum or a product is one part, or a whole term in few columns."""

    axes: frozenset[int]
    slots: list[Slot]
    is_flexible: bool


def pieces_of(assembly: Assembly) -> list[Piece]:
    """The pieces of the outer sum and of each product. A small product is one as a whole too."""

    def member(slots: list[Slot]) -> _Operand:
        axes = frozenset(axis for slot in slots for axis in assembly[slot].axes)
        return _Operand(axes, slots, any(assembly[slot].formula is None for slot in slots))

    terms = [list(slots) for _, slots in groupby(assembly.slots(), key=lambda slot: slot[0])]
    added = [term for term in map(member, terms) if len(term.slots) == 1 or len(term.axes) <= 2]
    pieces = list(_pieces_among(added, assembly, is_factor=False))
    for slots in terms:
        if len(slots) > 1:
            pieces += _pieces_among([member([slot]) for slot in slots], assembly, is_factor=True)
    return pieces


def _pieces_among(members: list[_Operand], assembly: Assembly, is_factor: bool) -> Iterator[Piece]:
    flexible = {member.axes for member in members if member.is_flexible}
    for axes in dict.fromkeys(member.axes for member in members):
        slots = [slot for member in members if member.axes == axes for slot in member.slots]
        beside = flexible - {axes}
        yield Piece(
            tuple(sorted(axes)),
            is_factor,
            slots,
            size=sum(len(assembly[slot].basis) for slot in slots),
            nats=sum(assembly[slot].nats for slot in slots),
            shared=tuple(sorted(axes & frozenset().union(*beside))),
            lesser=[slot for member in members if member.axes < axes for slot in member.slots],
            is_ready=axes in flexible and not any(axes < other for other in beside),
        )


class PieceProblem(NamedTuple):
    """A formula for a piece should meet `data` up to the rows of `leeway`.

    The other parts' misfit alone leaves an error of `floor`.
    """

    data: Dataset
    leeway: np.ndarray
    floor: float


class Opening:
    """An opening is an assembly with a piece taken out, and with `gauges` to be put beside it."""

    def __init__(self, assembly: Assembly, piece: Piece, gauges: list[Part]) -> None:
        self.assembly, self.piece, self._gauges = assembly, piece, gauges
        rest = assembly
        for slot in reversed(piece.slots[piece.is_factor :]):
            rest = rest.with_part(slot)
        self._rest = rest
        if piece.is_factor:
            self._values = math.prod(assembly[slot].values for slot in piece.slots)
            self.impact = rest.impact(piece.slots[0])
        else:
            self._values = (rest.residual - assembly.residual) / assembly.scale
            self.impact = assembly.scale

    def problem(
        self, data: Dataset, count: int, rng: np.random.Generator, is_rigid: bool
    ) -> PieceProblem | None:
        """The piece's desired outputs on random rows, with `count` to spare, if enough matter.

        Unless it `is_rigid`, it has the leeway of its gauges and of all other formulas' constants.
        """
        assembly, impact, axes = self.assembly, self.impact, list(self.piece.axes)
        target = self._values + assembly.residual / impact
        # A factor's gauge g may as well multiply the target, and then it is linear too.
        level = target if self.piece.is_factor else np.ones(len(target))
        others = (s for s in assembly.slots() if s not in self.piece.slots)
        changes = [gauge.basis * level for gauge in self._gauges]
        changes += [assembly.blocks[s] / impact for s in others if assembly[s].formula is not None]
        leeway = np.vstack([level, *(() if is_rigid else (assembly.scale / impact, *changes))])
        sizes = np.abs(impact)
        rows = rng.permutation(np.flatnonzero(sizes > _LEAST_IMPACT * np.median(sizes)))
        rows = rows[: count + len(leeway)]
        if len(rows) < 2 * len(leeway) or not np.isfinite(leeway[:, rows]).all():
            return None
        weights = sizes[rows] ** 2
        symbols = tuple(data.symbols[axis] for axis in axes)
        view = Dataset(symbols, data.columns[axes][:, rows], target[rows], weights / weights.mean())
        leeway = _apart_from(leeway[:, rows] * sizes[rows], (level * sizes)[rows]) / sizes[rows]
        return PieceProblem(view, leeway, assembly.error / (weights.mean() * view.spread**2))

    def filled(self, part: Part) -> Assembly:
        """The assembly with a part and the gauges in the piece's place, roughly fitted."""
        rest, values, impact = self._rest, self._values, self.impact
        if not self.piece.is_factor:
            for each in (part, *self._gauges):
                rest = rest.with_term(len(rest.terms), (each,) if each.axes else ())
            return rest
        factors = [part, *self._gauges]
        for place in [*range(1, len(factors))] * _ALTERNATIONS:
            others = math.prod(f.values for f in factors[:place] + factors[place + 1 :])
            coefficients = solved(factors[place].basis * others * impact, values * impact)
            factors[place] = factors[place]._replace(coefficients=coefficients)
        return rest.with_part(self.piece.slots[0], *factors).without_constant_factors()


def _apart_from(directions: np.ndarray, level: np.ndarray) -> np.ndarray:
    """A basis for the directions, less what the formula's own offset or factor supplies.

    If a factor's leeway held the target itself, zero would be a perfect formula.
    """
    units = directions / (np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300)
    units -= np.outer(units @ level / (level @ level + 1e-300), level)
    _, sizes, basis = np.linalg.svd(units, full_matrices=False)
    return basis[sizes > _LEAST_LEEWAY]
