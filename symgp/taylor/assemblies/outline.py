"""Finding how a target is assembled: which columns share a part, and which parts multiply.

The search is greedy. Each round lists changes, such as a new term, a new factor or a higher degree,
predicts the gain of each from the linearised fit, and fits the most promising. Parts that a change
has made needless are then dropped.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from symgp.taylor.assemblies.assembly import (
    LEAST_DAMPING,
    Assembly,
    Part,
    Slot,
    solved,
    solved_from,
)
from symgp.taylor.basis import PolynomialBasis, complete_terms, design

# By a part's number of columns: its first degree, its step and its highest degree.
_FIRST_DEGREE, _DEGREE_STEP, _HIGHEST_DEGREE = {1: 6, 2: 4}, {1: 4, 2: 2}, {1: 26, 2: 14}
# The degree of a correction to a formula in one column, two, three and more.
_CORRECTION_DEGREES = (20, 9, 5, 2)
# New parts are screened with polynomials up to this degree in each column.
_SCREENED_DEGREE = 5
# So many columns, and so many pairs of them, are tried at each place.
_COLUMNS_TRIED, _PAIRS_TRIED = 2, 2
# So many of the predicted changes are fitted, with so many steps.
_CHANGES_FITTED, _TRIAL_STEPS, _FULL_STEPS = 3, 5, 15
# If none of those gains, further ones are, up to this many in all.
_MOST_FITTED = 9
# Rounds of fitting two factors in turn, which is enough where a part really is their product.
_ALTERNATIONS = 3
# The share of the rows that coefficients may use up.
_MOST_COEFFICIENTS = 0.3
# A correction is handicapped by the share of the rows that it uses up, but by no more than this.
_MOST_HANDICAP = 0.9
# A change that gains less than this ends the search, since the rest is noise or of another kind.
_LEAST_GAIN = 10.0


class _Edit(NamedTuple):
    """An edit has a predicted description length, and `make` builds the assembly with it."""

    length: float
    make: Callable[[], Assembly]


class Outliner:
    """An outliner improves assemblies on these columns."""

    def __init__(self, columns: np.ndarray) -> None:
        self._can_log = (columns.min(axis=1) > 0) | (columns.max(axis=1) < 0)
        levels = 1 + np.count_nonzero(np.diff(np.sort(columns, axis=1), axis=1), axis=1)
        self._degrees = np.minimum(levels - 1, _HIGHEST_DEGREE[1])
        self._plain, self._logged = (
            PolynomialBasis.spanning(columns, is_logged).tables(columns, self._degrees)
            for is_logged in (None, self._can_log)
        )
        self._rows = columns.shape[1]
        screened = {axis: table[1 : _SCREENED_DEGREE + 1] for axis, table in self._plain.items()}
        self._screen = np.vstack(list(screened.values()))
        # For each polynomial of the screen, a row with a 1 in the place of its column.
        self._owners = np.eye(len(columns))[[a for a, table in screened.items() for _ in table]]

    def part(self, axes: tuple[int, ...], degree: int = 0, logged: tuple[int, ...] = ()) -> Part:
        """A polynomial part whose values are all 1."""
        axes = tuple(sorted(axes))
        degree = degree or _FIRST_DEGREE[len(axes)]
        logged = tuple(axis for axis in axes if axis in logged)
        degrees = np.minimum(self._degrees[list(axes)], degree)
        terms = complete_terms(degrees, math.comb(degree + len(axes), degree))
        tables = [(self._logged if axis in logged else self._plain)[axis] for axis in axes]
        basis = design(dict(enumerate(tables)), terms, self._rows)
        return Part(axes, basis, np.eye(len(basis))[0], degree, logged)

    def improved(self, assembly: Assembly) -> Assembly | None:
        """The assembly after the best change, or None if none is worth making."""
        changes = [*self._new_terms(assembly), *self._new_factors(assembly)]
        changes += self._other_bases(assembly)
        changes.sort(key=lambda change: change.length)
        goal = assembly.length - _LEAST_GAIN
        hopeful = [change for change in changes if change.length < goal][:_MOST_FITTED]
        for start in range(0, len(hopeful), _CHANGES_FITTED):
            made = (change.make() for change in hopeful[start : start + _CHANGES_FITTED])
            steps = _FULL_STEPS if start else _TRIAL_STEPS
            trials = [t.fitted(steps) for t in made if t.size < _MOST_COEFFICIENTS * self._rows]
            best = min(trials, key=lambda trial: trial.length, default=assembly)
            if best.length < goal:
                return self.pruned(best.fitted(_FULL_STEPS))
        return None

    def pruned(self, assembly: Assembly) -> Assembly:
        """The assembly without the terms, factors, columns and degrees that do not pay."""
        while True:
            changes = sorted(self._removals(assembly), key=lambda change: change.length)
            hopeful = (c for c in changes[:_CHANGES_FITTED] if c.length < assembly.length)
            trials = (change.make().fitted(_FULL_STEPS) for change in hopeful)
            shorter = next((trial for trial in trials if trial.length < assembly.length), None)
            if shorter is None:
                return assembly
            assembly = shorter

    def left_after_correction(
        self, assembly: Assembly, axes: tuple[int, ...], impact: np.ndarray
    ) -> float:
        """The share of the error left if a polynomial in these axes is added with this impact."""
        degree = _CORRECTION_DEGREES[min(len(axes), len(_CORRECTION_DEGREES)) - 1]
        basis = self.part(axes, degree).basis
        error, _ = _Rest(assembly, [], 0.0).error_with(basis * impact)
        return error / assembly.error / (1 - min(len(basis) / self._rows, _MOST_HANDICAP))

    def _promising(self, assembly: Assembly, impact: np.ndarray) -> Iterator[Part]:
        """Parts in the columns and pairs along which the residual varies most, given an impact."""
        table, owners = self._screen, self._owners
        weighted, squares = table * (impact * assembly.residual), (table * impact) ** 2
        # The gains of single polynomials, and of products of two, are summed by their columns.
        singles = weighted.sum(axis=1) ** 2 / (squares.sum(axis=1) + 1e-300) @ owners
        pairs = (weighted @ table.T) ** 2 / (squares @ (table**2).T + 1e-300)
        pairs = np.triu(owners.T @ pairs @ owners, 1)
        for axis in np.argsort(-singles)[:_COLUMNS_TRIED].tolist():
            if singles[axis] > 0:
                yield self.part((axis,))
        for place in np.argsort(-pairs, axis=None)[:_PAIRS_TRIED].tolist():
            if pairs.flat[place] > 0:
                yield self.part(divmod(place, len(pairs)))

    def _new_terms(self, assembly: Assembly) -> Iterator[_Edit]:
        for part in self._promising(assembly, assembly.scale):
            length, step = _predicted(assembly, part.basis * assembly.scale)
            term = (part._replace(coefficients=step),)
            yield _Edit(length, partial(assembly.with_term, len(assembly.terms), term))

    def _new_factors(self, assembly: Assembly) -> Iterator[_Edit]:
        for number, term in enumerate(assembly.terms[1:], 1):
            values = assembly.term_values[number]
            if len(term) > 1:
                for part in self._promising(assembly, assembly.scale * values):
                    length, _ = _predicted(assembly, part.basis * assembly.scale * values)
                    yield _Edit(length, partial(assembly.with_term, number, (*term, part)))
                continue
            for part in self._promising(assembly, assembly.scale * (values - values.mean())):
                shift = _shift_for_factor(assembly, number, part)
                impact = assembly.scale * (values + shift)
                length, _ = _predicted(assembly, part.basis * impact)
                yield _Edit(length, partial(_with_factor, assembly, number, shift, part))

    def _other_bases(self, assembly: Assembly) -> Iterator[_Edit]:
        """Each part with a higher degree, another coordinate or a second column."""
        for slot in assembly.slots():
            part, others = assembly[slot], []
            count = len(part.axes)
            if part.formula is not None:
                continue
            if (degree := part.degree + _DEGREE_STEP[count]) <= _HIGHEST_DEGREE[count]:
                others.append(self.part(part.axes, degree, part.logged))
            for axis in part.axes:
                if self._can_log[axis]:
                    others.append(self.part(part.axes, part.degree, (*{*part.logged} ^ {axis},)))
            if count == 1:
                pairs = self._promising(assembly, assembly.impact(slot))
                wider = (p.axes for p in pairs if len(p.axes) == 2 and part.axes[0] in p.axes)
                others += [self.part(axes, _FIRST_DEGREE[1], part.logged) for axes in wider]
            yield from _replacements(assembly, slot, others)

    def _separations(self, assembly: Assembly, slot: Slot) -> Iterator[_Edit]:
        """A part in two columns as the product of two in one; or if it is alone, as their sum."""
        part, impact = assembly[slot], assembly.impact(slot)
        values, rest = part.values, _Rest(assembly, [slot], impact * part.values)
        first, second = (
            self.part((a,), max(part.degree, _FIRST_DEGREE[1]), part.logged) for a in part.axes
        )
        size = rest.size + len(first.basis) + len(second.basis)
        if len(assembly.terms[slot[0]]) == 1:
            error, _ = rest.error_with(np.vstack([first.basis, second.basis]) * impact)
            apart = assembly.with_part(slot, first).with_term(len(assembly.terms), (second,))
            yield _Edit(assembly.length_with(error, size), lambda: apart)
            return
        for _ in range(_ALTERNATIONS):
            first = first.through(values / second.values, impact * second.values)
            second = second.through(values / first.values, impact * first.values)
        error, _ = rest.error_with(
            np.vstack([first.basis * second.values, second.basis * first.values]) * impact
        )
        yield _Edit(
            assembly.length_with(error, size), partial(assembly.with_part, slot, first, second)
        )

    def _removals(self, assembly: Assembly) -> Iterator[_Edit]:
        """Each part with a lower degree, one column less, separated or gone; and fewer products."""
        for slot in assembly.slots():
            part, smaller = assembly[slot], []
            count = len(part.axes)
            if part.formula is None and part.degree > _FIRST_DEGREE[count]:
                smaller.append(self.part(part.axes, part.degree - _DEGREE_STEP[count], part.logged))
            if part.formula is None and count == 2:
                smaller += [self.part((axis,), part.degree, part.logged) for axis in part.axes]
                yield from self._separations(assembly, slot)
            smaller.append(assembly[0, 0])  # A constant in a part's place removes it.
            yield from _replacements(assembly, slot, smaller)
        for number, term in enumerate(assembly.terms):
            if len(term) > 1:
                yield from _without_product(assembly, number)


class _Rest:
    """The linearised fit without some parts, whose share of the scaled values is `dropped`."""

    def __init__(self, assembly: Assembly, slots: list[Slot], dropped: np.ndarray | float) -> None:
        stays = [np.full(len(block), slot not in slots) for slot, block in assembly.blocks.items()]
        is_kept = np.concatenate(stays)
        self._gram = assembly.gram[np.ix_(is_kept, is_kept)] if slots else assembly.gram
        self._jacobian = assembly.jacobian[is_kept] if slots else assembly.jacobian
        self._aim, self.size = assembly.residual + dropped, len(self._gram)

    def error_with(self, changes: np.ndarray) -> tuple[float, np.ndarray]:
        """The error that is left with these further changes on offer, and their multiples."""
        cross = changes @ self._jacobian.T
        gram = np.block([[self._gram, cross.T], [cross, changes @ changes.T]])
        step = solved_from(
            gram, np.r_[self._jacobian @ self._aim, changes @ self._aim], LEAST_DAMPING
        )
        left = self._aim - step[: self.size] @ self._jacobian - step[self.size :] @ changes
        return float(np.mean(left**2)), step[self.size :]


def _predicted(assembly: Assembly, changes: np.ndarray) -> tuple[float, np.ndarray]:
    """The length that the linearised fit foresees with these changes, and their multiples."""
    error, step = _Rest(assembly, [], 0.0).error_with(changes)
    return assembly.length_with(error, assembly.size + len(changes)), step


def _replacements(assembly: Assembly, slot: Slot, parts: list[Part]) -> Iterator[_Edit]:
    impact, values = assembly.impact(slot), assembly[slot].values
    rest = _Rest(assembly, [slot], impact * values)
    for part in parts:
        error, _ = rest.error_with(part.basis * impact)
        length = assembly.length_with(error, rest.size + len(part.basis)) - assembly[slot].nats
        yield _Edit(length, partial(replaced, assembly, slot, part))


def _without_product(assembly: Assembly, number: int) -> Iterator[_Edit]:
    """A term of several factors dropped, or with one of its factors added instead."""
    slots = [(number, place) for place in range(len(assembly.terms[number]))]
    rest = _Rest(assembly, slots, assembly.scale * assembly.term_values[number])
    error, _ = rest.error_with(assembly.scale[None])
    yield _Edit(assembly.length_with(error, rest.size), partial(assembly.with_term, number, ()))
    for slot in slots:
        rest = _Rest(assembly, [slot], assembly.impact(slot) * assembly[slot].values)
        error, _ = rest.error_with(assembly[slot].basis * assembly.scale)
        length = assembly.length_with(error, assembly.size, fewer_products=1)
        yield _Edit(length, partial(_as_term, assembly, slot))


def replaced(assembly: Assembly, slot: Slot, part: Part) -> Assembly:
    """The assembly with a part, fitted to the old one's values, in its place. A constant goes."""
    part = part.through(assembly[slot].values, assembly.impact(slot))
    return assembly.with_part(slot, part).without_constant_factors()


def _shift_for_factor(assembly: Assembly, number: int, factor: Part) -> float:
    """What to add to a term of one part, so that this factor can multiply it.

    Alone, the part may trade any level with the constant. A factor 1 + g shows the true level,
    as the ratio of what g explains by itself to what it explains times the part's variation.
    """
    values = assembly.term_values[number]
    varying = assembly.scale * (values - values.mean())
    shapes = factor.basis[1:] - factor.basis[1:].mean(axis=1, keepdims=True)
    _, step = _predicted(assembly, shapes * varying)
    change = step @ shapes
    # Other terms in the factor's columns may be standing in for its effect on that level.
    stand_ins = (
        others - others.mean()
        for others, term in zip(assembly.term_values, assembly.terms, strict=True)
        if term is not assembly.terms[number] and all({*p.axes} <= {*factor.axes} for p in term)
    )
    aim = assembly.residual + assembly.scale * sum(stand_ins)
    slope, level = solved(np.array([change * varying, change * assembly.scale]), aim)
    return float((level / slope if slope else 0.0) - values.mean())


def _with_factor(assembly: Assembly, number: int, shift: float, factor: Part) -> Assembly:
    """The assembly with a lone part raised by `shift` at the constant's cost, times a factor."""
    (lone,) = assembly.terms[number]
    lone = lone._replace(coefficients=lone.coefficients + shift * np.eye(len(lone.basis))[0])
    return assembly.shifted(-shift).with_term(number, (lone, factor))


def _as_term(assembly: Assembly, slot: Slot) -> Assembly:
    """The assembly with a factor taken out of its term, and added instead."""
    without = replaced(assembly, slot, assembly[0, 0])
    part = assembly[slot].through(without.residual / without.scale, without.scale)
    return without.with_term(len(without.terms), (part,))
