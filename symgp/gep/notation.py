"""Chromosomes as text, in Karva notation."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from symgp.algebra.language import Language
from symgp.gep.chromosome import Chromosome, Layout

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "^"}


def _alphabets(layout: Layout, language: Language) -> list[list[str]]:
    """For each position, the spelling of each symbol."""
    functions = [_SIGNS.get(p.name, p.name) for p in language.primitives]
    words = {
        "genes": [*functions, *(symbol.name for symbol in language.symbols), "?"],
        "cells": [*functions, *map(str, range(layout.genes))],
        "dc": list(map(str, range(layout.constants))),
    }
    stretches = ((s, d.length, name) for name, d in layout.domains.items() for s in d.starts)
    return [words[name] for _, length, name in sorted(stretches) for _ in range(length)]


def to_karva(chromosome: Chromosome, language: Language) -> str:
    """A line for each gene: its head, its tail and any Dc domain. A cell calls genes by number."""
    alphabets, bounds = _alphabets(chromosome.layout, language), chromosome.layout.bounds
    words = [alphabet[s] for alphabet, s in zip(alphabets, chromosome.symbols, strict=True)]
    return "\n".join(" ".join(words[start:end]) for start, end in pairwise(bounds))


def from_karva(
    text: str, layout: Layout, language: Language, constants: Sequence[Sequence[float]] = ()
) -> Chromosome:
    """The chromosome whose symbols these are, between spaces. Each gene may need `constants`.

    >>> import sympy
    >>> from symgp.algebra.language import Limits
    >>> from symgp.algebra.primitives import resolve_primitives
    >>> from symgp.gep.decoding import Decoder
    >>> language = Language(sympy.symbols("a:d"), resolve_primitives(["+", "-", "*"]), Limits())
    >>> gene = from_karva("* + - a b c d", Layout((2, 2, 2), variables=4, head=3), language)
    >>> Decoder(language).decode(gene)
    [Interned((a + b)*(c - d))]
    """
    alphabets, words = _alphabets(layout, language), text.split()
    if len(words) != len(alphabets):
        raise ValueError(f"the chromosome needs {len(alphabets)} symbols, not {len(words)}")
    for position, (alphabet, word) in enumerate(zip(alphabets, words, strict=True)):
        if alphabet.count(word) != 1:
            known = " ".join(alphabet)
            raise ValueError(f"{word!r} at position {position} must be exactly one of: {known}")
    arrays = tuple(map(tuple, constants)) or ((),) * layout.genes
    chromosome = Chromosome(layout, tuple(map(list.index, alphabets, words)), arrays)
    if faults := chromosome.faults():
        raise ValueError(f"the chromosome is not valid: {faults[0]}")
    return chromosome
