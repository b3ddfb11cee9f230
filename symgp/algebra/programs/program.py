"""Programs: named definitions, and the outputs that call them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import sympy
from sympy import Basic, Lambda, Symbol

from symgp.algebra import printing
from symgp.algebra.conditionals import applied, rebuilt
from symgp.algebra.packing import reduce_verbatim
from symgp.process.turns import thread_safe

# Nested calls multiply the size, so writing a program out could exhaust memory.
_LARGEST_FLAT = 100_000


@thread_safe
@dataclass(frozen=True)
class Program:
    """A program is some automatically defined functions, and one expression for each output.

    A definition with parameters is used by a call of its name, and one without by a `Symbol` of
    its name. It may use the problem's variables and earlier definitions.

    >>> x, u = sympy.symbols("x u")
    >>> square = sympy.Function("ADF0")
    >>> program = Program((("ADF0", Lambda(u, u**2)),), (square(x + 1) - square(x),))
    >>> print(program)
    ADF0(u) = u**2
    main = -ADF0(x) + ADF0(x + 1)
    >>> program.flat()
    (-x**2 + (x + 1)**2,)
    """

    definitions: tuple[tuple[str, Lambda], ...]
    main: tuple[Basic, ...]

    __reduce__ = reduce_verbatim

    @property
    def output(self) -> Basic:
        """The main program, where there is only one."""
        if len(self.main) != 1:
            raise ValueError(f"the program has {len(self.main)} outputs, not one")
        return self.main[0]

    def flat_size(self) -> int:
        """How many nodes the outputs have when written out, before any terms are collected."""
        known: dict[str, tuple[tuple[Symbol, ...], Counter[Symbol | None]]] = {}

        def copies(expr: Basic, parameters: tuple[Symbol, ...]) -> Counter[Symbol | None]:
            """The count of each parameter once written out, and under None of all other nodes."""
            if expr in parameters:
                return Counter([expr])
            inner, times = known.get(_name(expr), ((), Counter()))
            is_call = bool(times) and len(inner) == len(expr.args)
            total: Counter[Symbol | None] = Counter({None: times[None] if is_call else 1})
            for position, arg in enumerate(expr.args):
                factor = times[inner[position]] if is_call else 1
                total.update({key: factor * n for key, n in copies(arg, parameters).items()})
            return total

        for name, definition in self.definitions:
            known[name] = (definition.variables, copies(definition.expr, definition.variables))
        return sum(copies(output, ())[None] for output in self.main)

    def flat(self) -> tuple[Basic, ...]:
        """The outputs with every definition written out.

        That can be exponentially larger than the program, and is refused past 100,000 nodes.
        """
        if (size := self.flat_size()) > _LARGEST_FLAT:
            raise ValueError(
                f"written out, the program would have {size:,} nodes, and the limit is "
                f"{_LARGEST_FLAT:,}; use its definitions and its main program instead"
            )
        written: dict[str, Lambda] = {}
        for name, definition in self.definitions:
            body = _written_out(definition.expr, written, {v: v for v in definition.variables})
            written[name] = Lambda(definition.variables, body)
        return tuple(_written_out(output, written, {}) for output in self.main)

    def text(self, names: Iterable[str] = ()) -> str:
        """A line for each definition, then for each output. `names` are any other columns."""
        known = self._names(names)
        return "\n".join(
            f"{printing.text(left, known)} = {printing.text(right, known)}"
            for left, right in self._equations()
        )

    def latex(self, names: Iterable[str] = ()) -> str:
        """The same lines as an `aligned` block for math mode, which needs only amsmath."""
        known = self._names(names)
        lines = (
            f"{printing.latex(left, known)} &= {printing.latex(right, known)}"
            for left, right in self._equations()
        )
        return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"

    def __str__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    def _equations(self) -> Iterator[tuple[Basic, Basic]]:
        for name, definition in self.definitions:
            parameters = definition.variables
            left = sympy.Function(name)(*parameters) if parameters else Symbol(name)
            yield left, definition.expr
        for position, output in enumerate(self.main):
            yield Symbol("main" if len(self.main) == 1 else f"main{position}"), output

    def _names(self, names: Iterable[str]) -> set[str]:
        sides = (side for equation in self._equations() for side in equation)
        return {*names, *(symbol.name for side in sides for symbol in side.atoms(Symbol))}


def _name(expr: Basic) -> str:
    return expr.name if expr.is_Symbol else type(expr).__name__


def _written_out(expr: Basic, definitions: dict[str, Lambda], done: dict[Basic, Basic]) -> Basic:
    """The expression with these definitions in place. `done` grows, so equal parts cost once."""
    if expr not in done:
        args = tuple(_written_out(arg, definitions, done) for arg in expr.args)
        definition = definitions.get(_name(expr))
        if definition is not None and len(definition.variables) == len(args):
            done[expr] = applied(definition, args)
        else:
            done[expr] = expr if args == expr.args else rebuilt(expr.func, args)
    return done[expr]
