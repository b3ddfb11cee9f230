"""Linear chromosomes of a fixed shape, any of which decodes to expressions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

DomainName = Literal["genes", "cells", "dc"]

_LEAST_FUNCTION_SHARE = 0.5


@dataclass(frozen=True)
class Domain:
    """Stretches of a chromosome that share one alphabet, each with a head and perhaps a tail."""

    starts: tuple[int, ...]
    head: int
    length: int
    functions: Sequence[int]
    terminals: range

    @cached_property
    def function_share(self) -> float:
        """The chance that a symbol drawn for a head is a function.

        Symbols are equally likely, unless many terminals would crowd functions out.
        """
        count = len(self.functions)
        return max(_LEAST_FUNCTION_SHARE, count / (count + len(self.terminals)))

    @cached_property
    def positions(self) -> np.ndarray:
        """The position of each of its symbols in the chromosome, stretch after stretch."""
        return np.add.outer(np.array(self.starts, dtype=int), np.arange(self.length)).ravel()

    def draw(
        self, places: np.ndarray, rng: np.random.Generator, rooted: bool = False
    ) -> np.ndarray:
        """A random symbol for each index into `positions`. If `rooted`, roots are functions."""
        offsets = places % self.length
        kinds, choices = rng.random((2, len(places)))
        terminals = self.terminals.start + (choices * len(self.terminals)).astype(int)
        if not self.functions:
            return terminals
        functions = np.take(self.functions, (choices * len(self.functions)).astype(int))
        is_function = (offsets < self.head) & (kinds < self.function_share)
        if rooted:
            is_function |= offsets == 0
        return np.where(is_function, functions, terminals)

    def admits(self, offset: int, symbol: int) -> bool:
        """Whether the symbol may stand at that offset in a stretch."""
        return symbol in self.terminals or (offset < self.head and symbol in self.functions)


@dataclass(frozen=True)
class Layout:
    """The shape that all chromosomes of a population share.

    A symbol below `len(arities)` is a function, by its place among the language's primitives. The
    next symbols are, in an ordinary gene, the variables and then `?`, and in a homeotic gene the
    ordinary genes. A tail has `head*(largest arity - 1) + 1` terminals, enough for any head.

    With `constants`, each ordinary gene has an array of that many numbers, and a Dc domain of
    indices into it after its tail. Without `cells`, the function `linking` joins the genes.

    >>> layout = Layout(arities=(2, 2, 1), variables=1, genes=2, head=4, cells=1, cell_head=2)
    >>> layout.bounds
    (0, 9, 18, 23)
    """

    arities: tuple[int, ...]
    variables: int
    genes: int = 1
    head: int = 7
    linking: int = 0
    cells: int = 0
    cell_head: int = 4
    cell_functions: tuple[int, ...] | None = None
    constants: int = 0
    constant_range: tuple[float, float] = (-1.0, 1.0)
    whole_constants: bool = False

    @cached_property
    def domains(self) -> dict[DomainName, Domain]:
        first = len(self.arities)
        functions = range(first)
        cell_functions = self.cell_functions or functions
        tail = self._tail(self.head, functions)
        length = self.head + tail
        stride = length + (tail if self.constants else 0)
        starts = tuple(range(0, self.genes * stride, stride))
        cell_length = self.cell_head + self._tail(self.cell_head, cell_functions)
        cell_starts = tuple(self.genes * stride + i * cell_length for i in range(self.cells))
        dc_starts = tuple(start + length for start in starts) if self.constants else ()
        terminals = range(first, first + self.variables + bool(self.constants))
        calls = range(first, first + self.genes)
        return {
            "genes": Domain(starts, self.head, length, functions, terminals),
            "cells": Domain(cell_starts, self.cell_head, cell_length, cell_functions, calls),
            "dc": Domain(dc_starts, tail, tail, (), range(self.constants)),
        }

    @cached_property
    def bounds(self) -> tuple[int, ...]:
        """Where each gene starts, the homeotic ones last, and where the chromosome ends."""
        genes, cells = self.domains["genes"], self.domains["cells"]
        end = sum(len(domain.starts) * domain.length for domain in self.domains.values())
        return (*genes.starts, *cells.starts, end)

    @cached_property
    def placeholder(self) -> int:
        """The symbol `?`."""
        return len(self.arities) + self.variables

    def _tail(self, head: int, functions: Sequence[int]) -> int:
        return head * (max(self.arities[function] for function in functions) - 1) + 1

    def coding_length(self, symbols: Sequence[int], start: int) -> int:
        """How many symbols of the gene at `start` its tree uses. The rest do not code."""
        arities = self.arities
        functions = len(arities)
        position, end = start, start + 1
        while position < end:
            symbol = symbols[position]
            if symbol < functions:
                end += arities[symbol]
            position += 1
        return end - start

    def constant(self, draw: float) -> float:
        """A random constant, chosen by a number in [0, 1)."""
        low, high = self.constant_range
        if self.whole_constants:
            return math.ceil(low) + int(draw * (math.floor(high) - math.ceil(low) + 1))
        return low + draw * (high - low)


@dataclass(frozen=True, slots=True)
class Chromosome:
    """The symbols of all genes end to end, and an array of constants for each ordinary gene."""

    layout: Layout
    symbols: tuple[int, ...]
    constants: tuple[tuple[float, ...], ...]

    def faults(self) -> list[str]:
        """Every way in which it breaks its layout; none for a valid chromosome."""
        layout = self.layout
        if len(self.symbols) != layout.bounds[-1]:
            return [f"it has {len(self.symbols)} symbols, not {layout.bounds[-1]}"]
        found = [
            f"symbol {symbol} cannot stand at position {start + offset}, in {name}"
            for name, domain in layout.domains.items()
            for start in domain.starts
            for offset, symbol in enumerate(self.symbols[start : start + domain.length])
            if not domain.admits(offset, symbol)
        ]
        if [len(array) for array in self.constants] != [layout.constants] * layout.genes:
            found.append(f"it needs {layout.genes} arrays of {layout.constants} constants")
        low, high = layout.constant_range
        outside = (c for array in self.constants for c in array if not low <= c <= high)
        return found + [f"the constant {constant} is out of range" for constant in outside]

    def spliced(self, start: int, stretch: tuple[int, ...]) -> Chromosome:
        """A copy with `stretch` written over the symbols from `start` on."""
        symbols = self.symbols[:start] + stretch + self.symbols[start + len(stretch) :]
        return Chromosome(self.layout, symbols, self.constants)


def random_chromosome(layout: Layout, rng: np.random.Generator) -> Chromosome:
    """A chromosome for the first generation. Each of its genes starts with a function.

    >>> layout = Layout(arities=(2, 1), variables=3, genes=2, cells=2, constants=5)
    >>> random_chromosome(layout, np.random.default_rng(0)).faults()
    []
    """
    symbols = np.empty(layout.bounds[-1], dtype=int)
    for domain in layout.domains.values():
        if domain.starts:
            places = np.arange(len(domain.positions))
            symbols[domain.positions] = domain.draw(places, rng, rooted=True)
    arrays = rng.random((layout.genes, layout.constants)).tolist()
    constants = tuple(tuple(map(layout.constant, array)) for array in arrays)
    return Chromosome(layout, tuple(symbols.tolist()), constants)
