"""These checks raise `Broken` unless a search could use what an operator returned."""

from __future__ import annotations

from typing import Any

import sympy
from sympy import ITE, Add, And, Mul, Nand, Nor, Not, Or, Pow, Xor

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.printing import text
from symgp.algebra.programs.adf_branches import Architecture
from symgp.algebra.programs.grammar import Grammar
from symgp.algebra.sites import walk
from symgp.gep.chromosome import Chromosome, Layout
from symgp.testing.results import Broken

_ADMIT = (
    "\nFor a child made with plain SymPy, return "
    "context.admit(context.builder.canonical(child), parents[0])."
    "\nThat is its canonical form, or the parent if it is not real or the language refuses it."
)
# What else the canonical form may write a connective with.
_SPELLINGS = {Nand: (Not, And), Nor: (Not, Or), Xor: (Not,), ITE: (Not,)}


def require_expression(child: Any, language: Language, within_limits: bool) -> None:
    if isinstance(child, Interned):
        raise Broken("the child is the builder's record of an expression; return its .expr")
    if not isinstance(child, sympy.Expr):
        raise Broken(f"the child is a {type(child).__name__}, not a SymPy expression")
    if strangers := child.free_symbols - set(language.symbols):
        raise Broken(
            f"the child holds {min(map(sympy.srepr, strangers))}, which is not among the "
            "variables in context.language.symbols"
        )
    builder = language.builder
    node = builder.intern(child)
    if within_limits and (fault := language.fault(node)):
        raise Broken(f"the child {fault}.{_ADMIT}")
    canonical = builder.canonical(child)
    if canonical is builder.undefined:
        raise Broken(f"the child has no real value.{_ADMIT}")
    if canonical is not node:
        raise Broken(f"the child is not canonical; that would be {text(canonical.expr)}.{_ADMIT}")


def require_chromosome(child: Any, layout: Layout | None) -> None:
    if not isinstance(child, Chromosome):
        raise Broken(f"the child is a {type(child).__name__}, not a Chromosome")
    if layout is not None and child.layout != layout:
        raise Broken("the child has another layout than its parents")
    parts = (child.symbols, child.constants, *child.constants)
    if not all(isinstance(part, tuple) for part in parts):
        raise Broken("the child's symbols and constants must be tuples, so that it can be hashed")
    if faults := child.faults():
        raise Broken(f"the child is not valid: {faults[0]}")


def require_program(child: Any, architecture: Architecture) -> None:
    grammars = architecture.grammars
    is_genome = isinstance(child, tuple) and all(isinstance(part, sympy.Basic) for part in child)
    if not is_genome or len(child) != len(grammars):
        raise Broken(f"the child must be a tuple of {len(grammars)} SymPy expressions")
    for place, (branch, grammar) in enumerate(zip(child, grammars, strict=True)):
        if fault := _branch_fault(grammar.builder.intern(branch), grammar):
            raise Broken(f"branch {place} of the child {fault}")


def _branch_fault(root: Interned, grammar: Grammar) -> str | None:
    """Why the grammar could not have made this branch, or None if it could."""
    if not grammar.allows(root):
        return f"is not real, or is past its grammar's arithmetic or {grammar.limits}"
    if grammar.kind_of(root) is not grammar.kind:
        return f"must give a {grammar.kind.__name__}"
    takes = {operation.head: operation.takes for operation in grammar.operations}
    heads = {Add, Mul, Pow, *takes, *(h for head in takes for h in _SPELLINGS.get(head, ()))}
    symbols = {t.source for group in grammar.terminals.values() for t in group if t.is_symbol}
    for _, node in walk(root):
        if not node.args:
            is_constant = node.value is not None or node.expr in (sympy.true, sympy.false)
            if not is_constant and node.expr not in symbols:
                return f"holds {node.expr}, which is not among its terminals"
            continue
        if node.head not in heads:
            return f"calls {node.head.__name__}, which its grammar does not offer"
        found = tuple(map(grammar.kind_of, node.args))
        each = bool if node.head in (And, Or, Xor, Not) else float
        is_flattened = len(takes.get(node.head, ())) != len(found)
        if found != ((each,) * len(found) if is_flattened else takes[node.head]):
            return f"gives {node.head.__name__} an argument of the wrong kind"
        if grammar.builder.build(node.head, node.args) is not node:
            return "is not canonical; make it with architecture.builder"
    return None
