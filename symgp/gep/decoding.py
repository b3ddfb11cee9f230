"""From a chromosome to SymPy expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.primitives import Primitive, expand_definitions
from symgp.algebra.programs.program import Program
from symgp.gep.chromosome import Chromosome

_MOST_REMEMBERED = 200_000

Constructor = Callable[[Sequence[Interned]], Interned]


def _constructor(builder: Builder, primitive: Primitive) -> Constructor:
    """`builder.call`, with a shorter way to the commonest operations."""
    direct: dict[str, Constructor] = {
        "add": builder.add,
        "mul": builder.mul,
        "sub": lambda args: builder.add((args[0], builder.scale(-1, args[1]))),
        "div": lambda args: builder.mul((args[0], builder.power(args[1], builder.minus_one))),
    }
    if primitive.head is None and primitive.name in direct:
        return direct[primitive.name]
    return partial(builder.call, primitive)


class Decoder:
    """A decoder reads genes breadth-first, so that `*+-abcd` is `(a + b)*(c - d)` (Karva).

    It remembers each coding region and each call, so a child costs only what changed in it.
    Call `forget` whenever the language's builder frees its nodes.
    """

    def __init__(self, language: Language) -> None:
        self.language = language
        self._arities = [primitive.arity for primitive in language.primitives]
        self._constructors = [_constructor(language.builder, p) for p in language.primitives]
        self._variables = language.variables
        self._known: dict[Any, Interned] = {}
        self._calls: dict[Any, Interned] = {}

    def forget(self) -> None:
        self._variables = self.language.variables
        self._known.clear()
        self._calls.clear()

    def decode(self, chromosome: Chromosome) -> list[Interned]:
        """One expression for each cell, or the linked genes if there are no cells."""
        if len(self._known) + len(self._calls) > _MOST_REMEMBERED:
            self.forget()
        return self._joined(chromosome, self.genes(chromosome))

    def genes(self, chromosome: Chromosome) -> list[Interned]:
        """The expression of each ordinary gene. The k-th `?` read stands for `array[Dc[k]]`."""
        layout, symbols = chromosome.layout, chromosome.symbols
        domain, placeholder = layout.domains["genes"], layout.placeholder
        nodes = []
        for start, array in zip(domain.starts, chromosome.constants, strict=True):
            coding = symbols[start : start + layout.coding_length(symbols, start)]
            key: Any = coding
            numbers: Sequence[float] = ()
            if array and (count := coding.count(placeholder)):
                dc = start + domain.length
                numbers = [array[index] for index in symbols[dc : dc + count]]
                key = (coding, *numbers)
            node = self._known.get(key)
            if node is None:
                node = self._known[key] = self._tree(coding, self._variables, numbers)
            nodes.append(node)
        return nodes

    def _joined(self, chromosome: Chromosome, genes: list[Interned]) -> list[Interned]:
        """The chromosome's outputs, given the expressions that its ordinary genes stand for."""
        layout, symbols = chromosome.layout, chromosome.symbols
        if not layout.cells:
            return [self._linked(layout.linking, genes)]
        return [
            self._tree(symbols[start : start + layout.coding_length(symbols, start)], genes)
            for start in layout.domains["cells"].starts
        ]

    def _linked(self, function: int, genes: list[Interned]) -> Interned:
        """The genes joined from the left by the linking function."""
        key = (function, *genes)
        node = self._calls.get(key)
        if node is None:
            builder, link = self.language.builder, self._constructors[function]
            if len(genes) > 2 and link in (builder.add, builder.mul):
                node = link(genes)
            else:
                node = reduce(lambda left, right: link((left, right)), genes)
            self._calls[key] = node
        return node

    def _tree(
        self, coding: tuple[int, ...], terminals: list[Interned], numbers: Sequence[float] = ()
    ) -> Interned:
        """The expression of a coding region, with `numbers` for its placeholders.

        Read backwards, a function's arguments are the last symbols that no function has yet.
        """
        arities, calls = self._arities, self._calls
        functions = len(arities)
        placeholder = functions + len(terminals)
        nodes: list[Any] = list(coding)
        end, unread = len(coding), len(numbers)
        for position in range(end - 1, -1, -1):
            symbol = coding[position]
            if symbol < functions:
                first = end - arities[symbol]
                arguments, end = nodes[first:end], first
                key = (symbol, *arguments)
                node = calls.get(key)
                if node is None:
                    node = calls[key] = self._constructors[symbol](arguments)
            elif symbol == placeholder:
                unread -= 1
                node = self.language.builder.number(numbers[unread])
            else:
                node = terminals[symbol - functions]
            nodes[position] = node
        return nodes[0]

    def program(self, chromosome: Chromosome, expressions: Sequence[sympy.Expr]) -> Program:
        """Some of the chromosome's expressions, as named genes and the main programs calling them.

        Gene i is named `ADFi`. One that is a single symbol or number is written where it is used,
        and equal genes share a name.
        """
        builder = self.language.builder
        genes = self.genes(chromosome)
        flat = [node.expr for node in self._joined(chromosome, genes)]
        taken = {symbol.name for symbol in self.language.symbols}
        prefix = "ADF"
        while any(f"{prefix}{index}" in taken for index in range(len(genes))):
            prefix += "F"
        calls: dict[Interned, Interned] = {}
        for index, gene in enumerate(genes):
            if gene.args and gene not in calls:
                calls[gene] = builder.intern(sympy.Symbol(f"{prefix}{index}"))
        cells = self._joined(chromosome, [calls.get(gene, gene) for gene in genes])
        main = []
        for expr in expressions:
            cell = cells[flat.index(expr)]
            # A power of a negative number is defined only once its exponent proves to be whole.
            main.append(expr if cell is builder.undefined else cell.expr)
        definitions = tuple(
            (call.expr.name, sympy.Lambda((), expand_definitions(gene.expr)))
            for gene, call in calls.items()
            if any(expr.has(call.expr) for expr in main)
        )
        return Program(definitions, tuple(map(expand_definitions, main)))
