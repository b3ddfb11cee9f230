"""A vector is found as a sum of up to three products from a large bank, by meeting in the middle.

Modulo the target, the two terms of target = c u + d v are parallel. So one pass that sorts the bank
by direction tests every pair, whatever the rational c and d. All of it is done modulo a prime; the
caller solves for the constants exactly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from flint import nmod_mat

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.exact.arithmetic.null_space import PRIME

Multiply = Callable[[np.ndarray, np.ndarray], np.ndarray]

# A ratio and a place are packed into one integer, so that one sort orders both.
_PLACE_BITS = 24
# One pass covers at least so many entries, and reports at most so many pairs.
_LEAST_PASS, _MOST_PAIRS = 300, 3
# Fixed numbers with no pattern, from which generic linear forms are made.
_WEIGHTS = np.random.default_rng(0).integers(1, PRIME, (32, 3))


class ProductBank(NamedTuple):
    """A product bank holds vectors with distinct directions, the simplest first.

    Each is the product, under `multiply`, of the three atoms in its row of `atoms`.
    """

    vectors: np.ndarray
    atoms: np.ndarray
    multiply: Multiply


class BankMatch(NamedTuple):
    """A match says that the target times entry `multiplier` combines `entries` and free vectors."""

    multiplier: int
    entries: tuple[int, ...]
    bits: float


def bank_of(atoms: np.ndarray, multiply: Multiply, size: int) -> ProductBank:
    """A bank of the atoms, the first of which must be 1, and of products of the earliest ones."""
    places = _distinct(atoms)[:size]
    singles = ProductBank(atoms[places], np.outer(places, [1, 0, 0]), multiply)
    bank = singles
    for slot in (1, 2):
        ranks = np.arange(len(singles.vectors)) + 2
        # About `size` pairs have a product of ranks below this; every atom stays in the bank.
        limit = size / math.log(len(ranks) + 2) * 1.5
        counts = np.clip((limit / ranks).astype(int), 1, len(bank.vectors))
        right = np.repeat(np.arange(len(ranks)), counts)
        left = np.arange(len(right)) - np.repeat(np.cumsum(counts) - counts, counts)
        order = np.argsort((left + 2) * (right + 2) * np.where(left * right, 2, 1), kind="stable")
        left, right = left[order], right[order]
        vectors = multiply(bank.vectors[left], singles.vectors[right])
        recipes = bank.atoms[left]
        recipes[:, slot] = singles.atoms[right, 0]
        kept = _distinct(vectors)
        bank = ProductBank(vectors[kept], recipes[kept], multiply)
    return bank


def matches(
    bank: ProductBank, target: np.ndarray, free: np.ndarray, budget: Budget
) -> Iterator[BankMatch]:
    """Yield the ways to make the target of two entries and any of the `free` vectors.

    Later passes, over ever fewer entries, allow a third entry or a multiplier of the target.
    """
    size = len(bank.vectors)
    for extra in range(max(1, min(size // _LEAST_PASS * 2, 200))):
        count = min(size, max(_LEAST_PASS, size // (1 + extra // 2)))
        vector = bank.vectors[extra : extra + 1]
        passes: list[tuple[np.ndarray, np.ndarray, int, tuple[int, ...]]]
        passes = [(bank.multiply(target[None], vector)[0], free, extra, ())]
        if extra:
            passes.append((target, np.vstack([free, vector]), 0, (extra,)))
        for goal, spanned, multiplier, third in passes:
            if not budget.spend(Event.BANK_PASS, count):
                return
            for entries in _pairs(bank.vectors[:count], goal, spanned):
                named = (*entries, extra) if extra else entries
                bits = 3 + sum(math.log2(place + 1) + 3.5 for place in named)
                yield BankMatch(multiplier, (*entries, *third), bits)


def _pairs(vectors: np.ndarray, target: np.ndarray, free: np.ndarray) -> Iterator[tuple[int, ...]]:
    """Yield the places of one or two vectors that span the target together with the free ones."""
    # The first forms vanish on the target and the free vectors, the second only on the free ones.
    modulo_target = _forms(np.vstack([free, target]))
    modulo_free = _forms(free)
    if modulo_target is None or modulo_free is None or not (modulo_free[:, 0] @ target) % PRIME:
        return
    first, second = (vectors @ modulo_target[:, :2] % PRIME).T
    vanishing = np.flatnonzero((first == 0) & (second == 0))
    alone = vanishing[vectors[vanishing] @ modulo_free[:, 0] % PRIME != 0]
    if len(alone):
        yield (int(alone[0]),)
        return
    places, leaders = _parallel(first, second)
    places, leaders = places[places != leaders], leaders[places != leaders]

    def differ(form: np.ndarray) -> np.ndarray:
        u, v = vectors[places] @ form % PRIME, vectors[leaders] @ form % PRIME
        return (u * second[leaders] - v * second[places]) % PRIME != 0

    # A pair that is parallel even without the target is an identity of the bank.
    real = differ(modulo_free[:, 0]) & ~differ(modulo_target[:, 2])
    places, leaders = places[real], leaders[real]
    for i in np.argsort((places + 1) * (leaders + 1), kind="stable")[:_MOST_PAIRS]:
        yield int(leaders[i]), int(places[i])


def _forms(vectors: np.ndarray) -> np.ndarray | None:
    """Three generic linear forms that vanish on the vectors, if there is room for three."""
    count, length = vectors.shape
    basis, nullity = nmod_mat(count, length, vectors.ravel().tolist(), PRIME).nullspace()
    if nullity < 3:
        return None
    columns = np.array([int(entry) for entry in basis.entries()]).reshape(length, length)
    return columns[:, :nullity] @ _WEIGHTS[:nullity] % PRIME


def _distinct(vectors: np.ndarray) -> np.ndarray:
    """The place of the first vector in each direction."""
    places, leaders = _parallel(*(vectors @ _WEIGHTS[: vectors.shape[1], :2] % PRIME).T)
    return np.sort(places[places == leaders])


def _parallel(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places with a ratio first/second, and for each the earliest place with the same."""
    places = np.flatnonzero(second)
    keys = np.sort((first[places] * inverses(second[places]) % PRIME) << _PLACE_BITS | places)
    places, ratios = keys & (2**_PLACE_BITS - 1), keys >> _PLACE_BITS
    starts = np.diff(ratios, prepend=-1) != 0
    return places, places[starts][np.cumsum(starts) - 1]


def inverses(values: np.ndarray) -> np.ndarray:
    """The inverses of nonzero residues, by Montgomery's trick: 1/a = b/(a b)."""
    if len(values) <= 16:
        return np.array([pow(int(value), -1, PRIME) for value in values], dtype=np.int64)
    half = (len(values) + 1) // 2
    left, right = values[:half], np.append(values[half:], [1] * (len(values) % 2)).astype(np.int64)
    both = inverses(left * right % PRIME)
    return np.concatenate([both * right % PRIME, both * left % PRIME])[: len(values)]
