"""Plans: expressions laid out flat for the kernel. A plan is derived, and thrown away after use."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from sympy import Add, Mul, Pow

from symgp.algebra import interning
from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned, InternTable, Number
from symgp.algebra.language import Language
from symgp.algebra.sites import Path
from symgp.algebra.special.calls import held_positions
from symgp.algebra.special.jumps import PERIODIC_JUMPS, as_quotient
from symgp.fitting.kernel.functions import COMPILED_COUNT, function_code
from symgp.fitting.nodes import (
    COEFFICIENT,
    EXPONENT,
    FIRST_VARIABLE,
    FIXED,
    ONE,
    PRODUCT,
    SUM,
)

# SymPy gives these any number of arguments, but the kernel takes two.
_FLATTENED = (sympy.Min, sympy.Max)


class Plan:
    """A plan is the list of an expression's nodes, in the order that `fitting.nodes` describes.

    Its root is a sum, and so is each argument of a function. The lists describe the expression as
    it was given, and `sources` holds what each node was made from. The kernel works on `links` and
    `numbers`, and a fit changes those.
    """

    def __init__(self, symbols: Mapping[sympy.Symbol, int]) -> None:
        self._symbols = symbols
        self.kinds: list[int] = []
        self.ends: list[int] = []
        self.parents: list[int] = []
        self.roles: list[int] = []
        self.sources: list[Any] = []
        self.given_numbers: list[Number] = []
        # How often one pass of the kernel calls NumPy, for functions that it has not compiled.
        self.numpy_calls = 0

    def _open(self, kind: int, parent: int, role: int, number: Number, source: Any) -> int:
        """Add a node and return its index. Whoever gives it children must then move its end."""
        index = len(self.kinds)
        self.kinds.append(kind)
        self.ends.append(index + 1)
        self.parents.append(parent)
        self.roles.append(role)
        self.given_numbers.append(number)
        self.sources.append(source)
        return index

    def _variable(self, node: Interned) -> int:
        """The kind of a node that reads this variable."""
        return FIRST_VARIABLE - self._symbols[node.expr]

    def _function(self, head: type, arity: int) -> int:
        """The kind of a new node that calls this function."""
        code = function_code(head, arity)
        self.numpy_calls += code >= COMPILED_COUNT
        return code

    def _divided_last(self, head: Any, arg: Interned, parent: int, table: InternTable) -> bool:
        """Add a staircase's argument, if it is such as `n/3 + 1/3`, as a third of `n + 1`.

        The sum of the thirds may round to the wrong side of a jump.
        """
        if head not in PERIODIC_JUMPS or arg.head is not Add or arg.expr.has(sympy.Float):
            return False
        top, bottom = as_quotient(arg.expr)
        terms = [term.as_coeff_Mul() for term in Add.make_args(top)]
        if not (bottom.is_Integer and bottom > 1 and all(r == 1 or r.is_Symbol for _, r in terms)):
            return False
        outer = self._open(SUM, parent, FIXED, 1, arg)
        inner = self._open(SUM, outer, FIXED, Fraction(1, int(bottom)), table.intern(top))
        for whole, rest in sorted(terms, key=lambda term: term[1] != 1):
            leaf = None if rest == 1 else table.intern(rest)
            self._open(
                ONE if leaf is None else self._variable(leaf), inner, FIXED, int(whole), leaf
            )
        self.ends[outer] = self.ends[inner] = len(self.kinds)
        return True

    def _finish(self) -> None:
        links = self.kinds + self.ends + self.parents + self.roles
        self.links = np.fromiter(links, np.int64, len(links)).reshape(4, -1)
        self.numbers = np.array(self.given_numbers, dtype=float)

    @property
    def fitted_roles(self) -> np.ndarray:
        """The roles after a fit, in which the numbers that were pruned are fixed."""
        return self.links[-1]

    def children(self, index: int) -> Iterator[int]:
        child, end = index + 1, self.ends[index]
        while child < end:
            yield child
            child = self.ends[child]


class StrictPlan(Plan):
    """A strict plan is one in which only the expression's floats are free.

    `places` lists their nodes, and `paths` says where each of those stands in the expression.
    """

    def __init__(self, root: Interned, symbols: Mapping[sympy.Symbol, int]) -> None:
        super().__init__(symbols)
        self.root = root
        self.paths: dict[int, Path] = {}
        self._sum(root, (), -1, FIXED, 1)
        self._finish()
        self.places = np.array(list(self.paths), np.int64)

    @property
    def floats(self) -> np.ndarray:
        return self.numbers[self.places]

    def set_floats(self, values: np.ndarray) -> None:
        self.numbers[self.places] = values

    def with_floats(self, replacements: Sequence[Interned], builder: Builder) -> Interned:
        """The expression with these in place of its floats, in the order of `places`."""
        leaves = dict(zip(self.paths.values(), replacements, strict=True))
        ancestors = {path[:depth] for path in leaves for depth in range(len(path))}
        return _rebuilt(builder, self.root, (), leaves, ancestors)

    def _number(self, kind: int, parent: int, role: int, number: Interned, path: Path) -> int:
        """Add a node that carries this number, in this role if it is a float and else fixed."""
        free = number.expr.is_Float
        index = self._open(kind, parent, role if free else FIXED, float(number.expr), None)
        if free:
            self.paths[index] = path
        return index

    def _sum(self, node: Interned, path: Path, parent: int, role: int, number: Number) -> None:
        index = self._open(SUM, parent, role, number, node)
        is_sum = node.head is Add
        for position, term in enumerate(node.args if is_sum else (node,)):
            self._term(term, (*path, position) if is_sum else path, index)
        self.ends[index] = len(self.kinds)

    def _term(self, term: Interned, path: Path, parent: int) -> None:
        if not term.args and not term.expr.is_Symbol:
            self._number(ONE, parent, COEFFICIENT, term, path)
            return
        factors = [(term, path)]
        if term.head is Mul:
            factors = [(arg, (*path, i)) for i, arg in enumerate(term.args)]
        if factors[0][0].value is not None:
            index = self._number(PRODUCT, parent, COEFFICIENT, *factors.pop(0))
        else:
            index = self._open(PRODUCT, parent, FIXED, 1, term)
        for factor, place in factors:
            if factor.head is Pow and factor.args[1].value is not None:
                power = self._number(SUM, index, EXPONENT, factor.args[1], (*place, 1))
                self._term(factor.args[0], (*place, 0), power)
                self.ends[power] = len(self.kinds)
            elif factor.expr.is_Symbol:
                self._open(self._variable(factor), index, FIXED, 1, factor)
            elif factor.head in (Add, Mul) or not factor.args:
                self._sum(factor, place, index, FIXED, 1)
            else:
                arguments = [(arg, (*place, i)) for i, arg in enumerate(factor.args)]
                self._call(factor.head, arguments, index)
        self.ends[index] = len(self.kinds)

    def _call(self, head: Any, arguments: list[tuple[Interned, Path]], parent: int) -> None:
        nested = len(arguments) > 2 and head in _FLATTENED
        index = self._open(
            self._function(head, 2 if nested else len(arguments)), parent, FIXED, 1, None
        )
        for argument in arguments[:1] if nested else arguments:
            if not self._divided_last(head, argument[0], index, InternTable()):
                self._sum(*argument, index, FIXED, 1)
        if nested:
            rest = self._open(SUM, index, FIXED, 1, None)
            self._call(head, arguments[1:], rest)
            self.ends[rest] = len(self.kinds)
        self.ends[index] = len(self.kinds)


class LoosePlan(Plan):
    """A loose plan gives every term a free coefficient, and every sum and argument a free offset.

    The search then needs no move to place a constant: fitting finds those that matter, and pruning
    removes the rest. Exponents are free if they are floats.
    """

    def __init__(self, root: Interned, language: Language) -> None:
        super().__init__(language.positions)
        self.builder = language.builder
        self._offsets = language.offers(interning.SUM)
        self._both_waves = sympy.sin in language.functions and sympy.cos in language.functions
        self._sum(root, -1, FIXED, 1, self._offsets)
        self._finish()

    def _sum(self, node: Interned, parent: int, role: int, number: Number, offset: bool) -> None:
        index = self._open(SUM, parent, role, number, node)
        terms = node.args if node.head is Add else (node,)
        if terms[0].value is not None:
            self._open(ONE, index, COEFFICIENT, terms[0].value, None)
            terms = terms[1:]
        elif offset:
            self._open(ONE, index, COEFFICIENT, 0, None)
        for term in terms:
            rest = term.unscaled or term
            if isinstance(rest, tuple):
                self._product(rest, index, term.coefficient)
            elif rest.head is Pow and rest.args[1].value is not None:
                self._product((rest,), index, term.coefficient)
            else:
                self._atom(rest, index, COEFFICIENT, term.coefficient)
        self.ends[index] = len(self.kinds)

    def _product(self, factors: tuple[Interned, ...], parent: int, coefficient: Number) -> None:
        index = self._open(PRODUCT, parent, COEFFICIENT, coefficient, factors)
        for factor in factors:
            exponent = factor.args[1].value if factor.head is Pow else None
            if exponent is None:
                self._atom(factor, index, FIXED, 1)
            else:
                role = EXPONENT if isinstance(exponent, float) else FIXED
                self._atom(factor.args[0], index, role, exponent)
        self.ends[index] = len(self.kinds)

    def _atom(self, node: Interned, parent: int, role: int, number: Number) -> None:
        """Add a term or a factor whose coefficient or exponent has been taken off as `number`."""
        head, args = node.head, node.args
        if not args:
            self._open(self._variable(node), parent, role, number, node)
        elif head is Add or head is Mul or (head is Pow and args[1].value is not None):
            self._sum(node, parent, role, number, self._offsets)
        else:
            if len(args) > 2 and head in _FLATTENED:
                args = (args[0], self.builder.apply(head, *args[1:]))
            index = self._open(self._function(head, len(args)), parent, role, number, node)
            held = held_positions(head, node.args)
            for position, arg in enumerate(args):
                if self._divided_last(head, arg, index, self.builder):
                    continue
                first = len(self.kinds)
                # An offset inside exp would only repeat the coefficient outside it.
                self._sum(arg, index, FIXED, 1, self._offsets and head is not sympy.exp)
                self._hold_idle_numbers(head, args, arg, first)
                if position in held:
                    self.roles[first:] = [FIXED] * (len(self.kinds) - first)
            if head is sympy.exp and self.kinds[index + 2] == ONE:
                # A large offset does stand inside. It is the better of the two to fit, unless the
                # coefficient is outermost, and so is solved for.
                self.roles[index if role == COEFFICIENT and parent else index + 2] = FIXED
            self.ends[index] = len(self.kinds)

    def _hold_idle_numbers(
        self, head: Any, args: tuple[Interned, ...], arg: Interned, first: int
    ) -> None:
        """Fix those numbers of a step's or a kink's argument, from node `first`, that do nothing.

        No descent can move a step. A kink's level and scale repeat the numbers outside it.
        """
        is_kink = head is sympy.Abs or (head in _FLATTENED and args[0].value == 0)
        if head is sympy.sign or (is_kink and arg.value == 0):
            self.roles[first:] = [FIXED] * (len(self.kinds) - first)
        elif is_kink and arg.value is None:
            self.roles[max(self.children(first))] = FIXED

    def source(self, index: int) -> Interned:
        """A node's subexpression as it was given, less the number that the node carries."""
        source = self.sources[index]
        if source is None:
            return self.builder.one
        return self.builder.mul(source) if isinstance(source, tuple) else source

    def fitted(self) -> Interned:
        """The expression with the plan's present numbers in it."""
        numbers: list[Any] = self.numbers.tolist()
        for index, role in enumerate(self.roles):
            if role == FIXED and numbers[index] == float(self.given_numbers[index]):
                numbers[index] = self.given_numbers[index]
            elif (
                role == EXPONENT and self.fitted_roles[index] == FIXED and not numbers[index] % 0.5
            ):
                halves = round(2 * numbers[index])
                numbers[index] = Fraction(halves, 2) if halves % 2 else halves // 2
        return self._rebuild(0, numbers)

    def _rebuild(self, index: int, numbers: list[Any]) -> Interned:
        """A node that has children, with these numbers. A product includes its coefficient."""
        builder, kinds, ends = self.builder, self.kinds, self.ends
        turns = self._take_out_phase(index, numbers) if kinds[index] >= 0 else -1
        if turns >= 0:
            angle = self._rebuild(index + 1, numbers)
            wave = builder.apply(sympy.cos if turns % 2 else sympy.sin, angle)
            return builder.scale(-1 if turns > 1 else 1, wave)
        parts: list[tuple[Interned, Number]] = []
        for child in self.children(index):
            number = numbers[child]
            if number != 0 and ends[child] == child + 1:
                parts.append((self.sources[child] or builder.one, number))
            elif number != 0:
                parts.append(
                    (self._rebuild(child, numbers), 1 if kinds[child] == PRODUCT else number)
                )
        if kinds[index] == PRODUCT:
            parts.append((builder.number(numbers[index]), 1))
        return self.assemble(index, parts)

    def _take_out_phase(self, index: int, numbers: list[Any]) -> int:
        """Zero the pruned phase of a sine or cosine, and return its quarter turns ahead of a sine.

        Any other function gives -1.
        """
        head, phase = self.sources[index].head, index + 2
        if not self._both_waves or head not in (sympy.sin, sympy.cos):
            return -1
        if self.kinds[phase] != ONE or self.fitted_roles[phase] != FIXED:
            return -1
        turns, numbers[phase] = round(numbers[phase] / (math.pi / 2)), 0
        return (turns + (head is sympy.cos)) % 4

    def assemble(self, index: int, parts: Sequence[tuple[Interned, Number]]) -> Interned:
        """Build a node from its children's expressions, each with the number that it carries."""
        kind = self.kinds[index]
        if kind == SUM:
            return self.builder.combination(parts)
        if kind == PRODUCT:
            return self.builder.mul([self.builder.raised(part, number) for part, number in parts])
        return self.builder.build(self.sources[index].head, [part for part, _ in parts])

    def with_node(self, index: int, replacement: Interned) -> Interned:
        """The expression as it was given, with something else for one node."""
        return self.with_changes({index: lambda _: replacement})

    def with_changes(
        self, changes: Mapping[int, Callable[[Interned], Interned]], index: int = 0
    ) -> Interned:
        """The expression as it was given, with some nodes transformed, the deepest first."""
        if not changes.keys().isdisjoint(range(index + 1, self.ends[index])):
            parts = [
                (self.with_changes(changes, child), self.given_numbers[child])
                for child in self.children(index)
            ]
            node = self.assemble(index, parts)
        else:
            node = self.source(index)
        return changes[index](node) if index in changes else node


def _rebuilt(
    builder: Builder,
    node: Interned,
    path: Path,
    leaves: Mapping[Path, Interned],
    ancestors: set[Path],
) -> Interned:
    """The node at a path, with new `leaves`. Only their `ancestors` are built again."""
    if path not in ancestors:
        return leaves.get(path, node)
    args = [
        _rebuilt(builder, arg, (*path, i), leaves, ancestors) for i, arg in enumerate(node.args)
    ]
    return builder.build(node.head, args)
