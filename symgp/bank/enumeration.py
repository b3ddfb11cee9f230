"""The bank: small expressions enumerated by size, one for each distinct vector of outputs."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from math import isnan

import numpy as np

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.primitives import BUILT_IN, Primitive
from symgp.semantics.values import Values

# Entries that agree on this many rows are taken to be the same.
_SAMPLE_ROWS = 24
# Enumeration ends here even in a language too poor to fill the bank.
_MAX_COST = 16
# The last cost is sampled this many times over, since many of its entries prove to be repeats.
_OVERSAMPLING = 1.7
# A signature keeps fewer digits than a double, so that rounding does not tell equal entries apart.
_SIGNATURE_DIGITS = 11
_LEAST_VARIATION = 1e-12
# A signature is a projection on this vector, which has no pattern that entries could share.
_PROBE = np.cos(np.arange(_SAMPLE_ROWS) ** 2.0 + 1.0)
# Each operation has a cost, and the bits that the language must offer for it. Products are
# cheapest, since they keep units consistent.
_ARITHMETIC = (
    ("mul", 1, 0),
    ("div", 1, interning.RECIPROCAL),
    ("square", 1, 0),
    ("add", 2, interning.SUM),
    ("sub", 2, interning.SUM),
    ("sqrt", 2, interning.ROOT),
    ("pow", 4, interning.GENERAL_POWER),
)
_COMMUTATIVE = {"add", "mul", "min", "max"}


class Bank:
    """A bank holds about `capacity` expressions in order of cost, built up from 1 and the leaves.

    The leaves are the variables, unless others are given. An entry is kept as a recipe, so that its
    values on any rows are a few array operations and its expression is only built when it is
    wanted. The last cost that fits is sampled at random.
    """

    def __init__(
        self,
        language: Language,
        columns: np.ndarray,
        capacity: int,
        rng: np.random.Generator,
        leaves: Sequence[Interned] | None = None,
    ) -> None:
        self._language = language
        chosen = language.variables if leaves is None else leaves
        self._leaves = [language.builder.one.expr, *(leaf.expr for leaf in chosen)]
        self._batches: list[tuple[Primitive, np.ndarray]] = []
        self._starts = [len(self._leaves)]
        self.costs = np.ones(len(self._leaves))
        self._grow(columns[:, :_SAMPLE_ROWS], capacity, rng)

    @cached_property
    def is_monomial(self) -> np.ndarray:
        """Which entries are products of whole powers of the leaves."""
        flags = np.ones(len(self), dtype=bool)
        for start, (primitive, operands) in zip(self._starts, self._batches, strict=False):
            multiplies = primitive.name in ("mul", "div", "square")
            flags[start : start + operands.shape[1]] = flags[operands].all(axis=0) & multiplies
        return flags

    def __len__(self) -> int:
        return len(self.costs)

    def expression(self, index: int) -> Interned:
        builder = self._language.builder
        if index < len(self._leaves):
            return builder.intern(self._leaves[index])
        batch = bisect_right(self._starts, index) - 1
        primitive, operands = self._batches[batch]
        parts = operands[:, index - self._starts[batch]].tolist()
        return builder.call(primitive, [self.expression(part) for part in parts])

    @np.errstate(all="ignore")
    def values(self, columns: np.ndarray) -> np.ndarray:
        """One row for each entry; it is not finite where the entry is undefined."""
        table = np.empty((len(self), columns.shape[1]))
        leaves = Values(self._language.symbols, columns)
        for index in range(len(self._leaves)):
            table[index] = leaves.of(self.expression(index))
        for start, (primitive, operands) in zip(self._starts, self._batches, strict=False):
            table[start : start + operands.shape[1]] = _apply(primitive, table, operands)
        return table

    @np.errstate(all="ignore")
    def _grow(self, sample: np.ndarray, capacity: int, rng: np.random.Generator) -> None:
        """Add the entries of each cost in turn, less those that repeat an earlier one."""
        table = self.values(sample)
        seen = set(_signatures(table).tolist())
        for cost in range(2, _MAX_COST):
            room = capacity - len(self)
            if room <= 0:
                return
            recipes = list(self._recipes(cost))
            total = sum(np.prod([len(level) for level in levels]) for _, levels in recipes)
            share = min(1.0, _OVERSAMPLING * room / max(total, 1))
            blocks = [table]
            for primitive, levels in recipes:
                operands = _combine(levels, share, rng)
                outputs = _apply(primitive, table, operands)
                fresh = []
                for index, signature in enumerate(_signatures(outputs).tolist()):
                    if not isnan(signature) and signature not in seen:
                        seen.add(signature)
                        fresh.append(index)
                if fresh:
                    self._batches.append((primitive, operands[:, fresh]))
                    self._starts.append(self._starts[-1] + len(fresh))
                    blocks.append(outputs[fresh])
            table = np.concatenate(blocks)
            self.costs = np.concatenate([self.costs, np.full(len(table) - len(self), cost)])
            if share < 1:
                return

    def _recipes(self, cost: int) -> Iterator[tuple[Primitive, list[np.ndarray]]]:
        """Each operation with the entries that can be its arguments at this cost."""
        language = self._language
        operations = [(BUILT_IN[name], n) for name, n, bits in _ARITHMETIC if language.offers(bits)]
        operations += [(f, max(1, round(f.cost)) + 1) for f in language.functions.values()]
        levels = [np.flatnonzero(self.costs == level) for level in range(cost)]
        if language.offers(interning.SUM):  # A shift by 1 is cheaper than other sums.
            one, shifted = levels[1][:1], levels[cost - 2] if cost > 2 else levels[0]
            yield from ((BUILT_IN[name], [one, shifted]) for name in ("add", "sub"))
        for primitive, own in operations:
            for split in product(range(1, cost), repeat=primitive.arity):
                mirrored = primitive.name in _COMMUTATIVE and split[0] > split[1]
                if sum(split) + own == cost and not mirrored:
                    yield primitive, [levels[level] for level in split]


def _combine(levels: list[np.ndarray], share: float, rng: np.random.Generator) -> np.ndarray:
    """A random share of the ways to take an operand from each level, with a column for each."""
    shape = [len(level) for level in levels]
    total = int(np.prod(shape))
    picks = np.arange(total) if share == 1 else rng.choice(total, round(share * total), False)
    indices = np.unravel_index(picks, shape) if total else [picks] * len(shape)
    return np.array([level[index] for level, index in zip(levels, indices, strict=True)])


def _apply(primitive: Primitive, table: np.ndarray, operands: np.ndarray) -> np.ndarray:
    return np.real_if_close(primitive.evaluate(*(table[indices] for indices in operands))).real


def _signatures(outputs: np.ndarray) -> np.ndarray:
    """A number that is the same for rows in a positive ratio, and NaN for undefined ones.

    All constant rows share the signature of 1, so none of them is kept.
    """
    scaled = outputs / np.abs(outputs).max(axis=1, keepdims=True)
    constant = np.ptp(scaled, axis=1) < _LEAST_VARIATION
    return np.where(constant, 0.0, (scaled @ _PROBE[: outputs.shape[1]]).round(_SIGNATURE_DIGITS))
