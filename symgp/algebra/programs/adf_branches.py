"""Programs with automatically defined functions (Koza 1994): their branches, and their meaning.

A genome is a tuple of SymPy expressions: the body of each ADF, then the main branch.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import sympy
from sympy import Basic, Lambda

from symgp.algebra.conditionals import NOT_REAL, applied, rebuilt
from symgp.algebra.interning import Interned
from symgp.algebra.language import Limits
from symgp.algebra.meter import UNMETERED, Meter
from symgp.algebra.programs.grammar import Grammar, Operation, Terminal
from symgp.algebra.programs.logic import LogicBuilder, predicate_head
from symgp.algebra.programs.program import Program
from symgp.algebra.programs.vocabulary import Vocabulary

Genome = tuple[Basic, ...]
# The bodies of the ADFs that a branch may call, themselves free of calls.
_Scope = tuple[Interned, ...]

# The memories are emptied once they hold this many entries beyond twice the living ones.
_SPARE_ENTRIES = 100_000
# Deeper expressions would reach Python's limit on recursion inside SymPy.
_DEEPEST = 100


class Architecture:
    """An architecture is Koza's term for a program's branches; it holds a grammar for each.

    An ADF's terminals are its parameters and the constants. If `hierarchical`, it may call
    earlier ADFs, so there is no recursion. ADFs take and give numbers, or truth values if no
    primitive gives a number. Nothing larger than `max_flat_size` is ever written out.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        limits: Limits,
        max_flat_size: int,
        arities: Sequence[int] = (),
        hierarchical: bool = True,
        meter: Meter = UNMETERED,
    ) -> None:
        self.builder = builder = LogicBuilder(meter=meter)
        self._largest = max_flat_size
        operations, terminals = vocabulary.operations, vocabulary.terminals
        without_calls = Grammar(builder, operations, terminals, vocabulary.returns, limits)
        without_calls.require_use_of(operations)
        kind = float if any(operation.gives is float for operation in operations) else bool
        constants = [terminal for terminal in terminals if not terminal.is_symbol]
        self._parameters = [sympy.symbols(f"ARG:{arity}") for arity in arities]
        self.grammars: list[Grammar] = []
        calls: list[Operation] = []
        for position, parameters in enumerate(self._parameters):
            leaves = [*(Terminal(parameter, kind) for parameter in parameters), *constants]
            offered = [*operations, *calls] if hierarchical else operations
            self.grammars.append(Grammar(builder, offered, leaves, kind, limits))
            name = f"ADF{position}"
            head = sympy.Function(name) if kind is float else predicate_head(name, None)
            calls.append(Operation(name, (kind,) * len(parameters), kind, head))
        main = Grammar(builder, [*operations, *calls], terminals, vocabulary.returns, limits)
        self.grammars.append(main)
        self._positions = {call.head: position for position, call in enumerate(calls)}
        self._call_bits = [builder.bit(call.head) for call in calls]
        self._any_call = sum(self._call_bits)
        composite = {o.head for o in operations if getattr(o.head, "definition", None) is not None}
        self._any_composite = sum(builder.bit(o.head) for o in operations if o.head in composite)
        self._inlined: dict[tuple[Interned, _Scope], Interned] = {}
        self._plain: dict[Interned, tuple[Basic, int] | None] = {}
        self._lambdas: dict[tuple[int, Interned], Lambda | None] = {}
        self._entry_limit = _SPARE_ENTRIES

    def release_all_but(self, live: Iterable[Genome]) -> None:
        """Forget other expressions if there are many. Hold no `Interned` across this call."""
        if len(self.builder) + len(self._inlined) > self._entry_limit:
            self.builder.keep_only(branch for genome in live for branch in genome)
            for memory in (self._inlined, self._plain, self._lambdas):
                memory.clear()
            self._entry_limit = 2 * len(self.builder) + _SPARE_ENTRIES

    def used_branches(self, genome: Genome) -> dict[int, Interned]:
        """By position, the branches that the main one calls, directly or not, and itself last."""
        main = self.builder.intern(genome[-1])
        used, uses = [(len(genome) - 1, main)], main.uses
        for position in reversed(range(len(genome) - 1)):
            if uses & self._call_bits[position]:
                body = self.builder.intern(genome[position])
                used.append((position, body))
                uses |= body.uses
        return dict(reversed(used))

    def inlined(self, branches: dict[int, Interned]) -> Interned:
        """The main branch with no call to an ADF; `undefined` if not real or too large."""
        scope: _Scope = ()
        for position in range(len(self.grammars)):
            body = branches.get(position, self.builder.undefined)
            scope += (self._inline(body, scope),)
        return scope[-1]

    def _inline(self, node: Interned, scope: _Scope) -> Interned:
        if not node.uses & self._any_call:
            return node
        result = self._inlined.get((node, scope))
        if result is None:
            args = [self._inline(arg, scope) for arg in node.args]
            position = self._positions.get(node.head)
            if position is None:
                result = self._within_limits(node.head, args)
            else:
                parameters = map(self.builder.intern, self._parameters[position])
                result = self._with_arguments(
                    scope[position], dict(zip(parameters, args, strict=True))
                )
            self._inlined[node, scope] = result
        return result

    def _with_arguments(self, node: Interned, done: dict[Interned, Interned]) -> Interned:
        """A body with each parameter in `done` replaced. `done` grows, so equal parts cost once."""
        if node.args and node not in done:
            done[node] = self._within_limits(
                node.head, [self._with_arguments(arg, done) for arg in node.args]
            )
        return done.get(node, node)

    def _within_limits(self, head: Any, args: list[Interned]) -> Interned:
        """`head(*args)`, or `undefined` if that is too large."""
        node = self.builder.build(head, args)
        fits = node.size <= self._largest and node.depth <= _DEEPEST
        return node if fits else self.builder.undefined

    def plain(self, node: Interned) -> Basic | None:
        """The expression with its comparisons and composite primitives in SymPy's own terms.

        None if that is not real or too large.
        """
        if node is self.builder.undefined:
            return None
        if not node.uses & self._any_composite:
            return node.expr
        written = self._write(node)
        if written is None or written[0].has(*NOT_REAL):
            return None
        return written[0]

    def _write(self, node: Interned) -> tuple[Basic, int] | None:
        """The expression, and about how many nodes it has."""
        if not node.uses & self._any_composite:
            return node.expr, node.size
        if node not in self._plain:
            self._plain[node] = self._write_anew(node)
        return self._plain[node]

    def _write_anew(self, node: Interned) -> tuple[Basic, int] | None:
        parts = [part for arg in node.args if (part := self._write(arg)) is not None]
        if len(parts) < len(node.args):
            return None
        args, sizes = zip(*parts, strict=True)
        definition = getattr(node.head, "definition", None)
        own, copies = (1, [1] * len(args)) if definition is None else _node_counts(definition)
        size = own + sum(times * part for times, part in zip(copies, sizes, strict=True))
        if size > self._largest:
            return None
        try:
            expr = rebuilt(node.head, args) if definition is None else applied(definition, args)
        except (TypeError, ValueError):  # SymPy refuses to compare what is not real.
            return None
        return expr, size

    def program(self, branches: dict[int, Interned]) -> Program | None:
        """The program of these branches, or None if `plain` refuses one."""
        *bodies, (_, main) = branches.items()
        definitions = []
        for key in bodies:
            position, body = key
            if key not in self._lambdas:
                expr = self.plain(body)
                parameters = self._parameters[position]
                self._lambdas[key] = None if expr is None else Lambda(parameters, expr)
            if self._lambdas[key] is None:
                return None
            definitions.append((f"ADF{position}", self._lambdas[key]))
        output = self.plain(main)
        return None if output is None else Program(tuple(definitions), (output,))


@cache
def _node_counts(definition: Lambda) -> tuple[int, list[int]]:
    """How many nodes of its own a definition has, and how often it uses each argument."""
    counts = Counter(sympy.preorder_traversal(definition.expr))
    copies = [counts[variable] for variable in definition.variables]
    return counts.total() - sum(copies), copies
