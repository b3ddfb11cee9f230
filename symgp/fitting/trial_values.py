"""A formula's values and derivatives at many trial points at once.

A column is a row vector and a parameter a column vector, so NumPy's broadcasting computes each part
only as often as it varies: 1/s**2 once for each trial, and a term whose parameters are the same in
all trials once for each row.
"""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned
from symgp.algebra.primitives import primitive_of
from symgp.semantics.values import Values

# These are real for all real numbers, so their results need no check.
_TOTAL = {sympy.exp: np.exp, sympy.sin: np.sin, sympy.cos: np.cos, sympy.tanh: np.tanh}
# Every subexpression's values are kept, since the backward pass needs them all.
_UNLIMITED_BYTES = 1 << 40


class TrialValues(Values):
    """Trial values are those of expressions whose `leaves` are arrays that broadcast together.

    They are NaN outside the domain. Use them within `np.errstate`.
    """

    def __init__(self, leaves: Mapping[sympy.Symbol, Any]) -> None:
        super().__init__((), np.empty((0, 1)), _UNLIMITED_BYTES, by_row=True)
        self.leaves = self._columns = dict(leaves)

    def change(self, leaves: Mapping[sympy.Symbol, Any], holders: Collection[Interned]) -> None:
        """Give some leaves new values. `holders` are all the nodes that hold them."""
        self.leaves.update(leaves)
        for node in holders:
            self._young.pop(node, None)

    def impacts(
        self, node: Interned, holders: Collection[Interned], from_above: Any = 1.0
    ) -> Iterator[tuple[sympy.Expr, Any]]:
        """The leaves among the `holders`, each with the node's derivative in it at that place."""
        if not node.args:
            yield node.expr, from_above
        for index, arg in enumerate(node.args):
            if arg in holders:
                yield from self.impacts(arg, holders, self._chained(node, index, from_above))

    def _chained(self, node: Interned, index: int, from_above: Any) -> Any:
        """The derivative in a node, times the node's own in one of its arguments."""
        if node.head is Add:
            return from_above
        outputs = [self.of(arg) for arg in node.args]
        others = outputs[:index] + outputs[index + 1 :]
        if node.head is Mul:
            return _combined(operator.mul, [from_above, *others])
        if node.head is sympy.exp:
            return from_above * self.of(node)
        if node.head is Pow and isinstance(degree := node.args[1].value, int):
            if degree > 0:
                return from_above * degree * outputs[0] ** (degree - 1)
            # In this order a huge base does not underflow.
            return from_above * degree * self.of(node) / outputs[0]
        primitive = primitive_of(node.head, len(outputs))
        if primitive.arity == len(outputs):
            return from_above * primitive.partials[index](*outputs)
        rest = reduce(primitive.evaluate, others)
        return from_above * primitive.partials[0](*np.broadcast_arrays(outputs[index], rest))

    def _compute(self, node: Interned) -> Any:
        head = node.head
        if head is Add or head is Mul:
            operation = operator.add if head is Add else operator.mul
            return _combined(operation, [self.of(arg) for arg in node.args])
        if head in _TOTAL:
            return _TOTAL[head](self.of(node.args[0]))
        if head is Pow and isinstance(degree := node.args[1].value, int):
            base = self.of(node.args[0])
            return base**degree if degree >= 0 else np.where(base == 0, np.nan, 1 / base**-degree)
        return super()._compute(node)


def _combined(operation: Any, operands: list[Any]) -> Any:
    """The sum or product, with the small arrays taken first."""
    return reduce(operation, sorted(operands, key=np.size))
