"""What is left of a formula when its coefficients are forgotten."""

from __future__ import annotations

from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned, Number
from symgp.algebra.primitives import primitive_of

_MAX_REMEMBERED = 20_000


class Skeletons:
    """The complexity of skeletons, and a key that is the same for equal ones.

    Complexity counts variables, operations and the constants that come with them. Keys ignore
    offsets too, since a fit supplies those anyway. They hash integers only, so they are the same
    in every process.
    """

    def __init__(self) -> None:
        self._known: dict[Interned, tuple[float, int]] = {}

    def complexity(self, node: Interned) -> float:
        return self.of(node)[0]

    def of(self, node: Interned) -> tuple[float, int]:
        found = self._known.get(node)
        if found is None:
            if len(self._known) > _MAX_REMEMBERED:
                self._known.clear()
            found = self._known[node] = self._describe(node)
        return found

    def _describe(self, node: Interned) -> tuple[float, int]:
        head, args = node.head, node.args
        if not args:
            return 1.0, node.uses.bit_length()
        if head is Pow and args[1].value is not None:
            complexity, key = self.of(args[0])
            degree = args[1].value
            code = 0 if isinstance(degree, float) else int(degree * 64)
            return complexity + _exponent_complexity(degree), hash((0, key, code))
        complexity, keys = 0.0, []
        for arg in args:
            if arg.value is None:
                part, key = self.of(arg)
                complexity += part
                keys.append(key)
        if head is Add:
            complexity += len(keys) - 1 + 1.25 * (len(args) - len(keys))
        elif head is Mul:
            complexity += 0.5 * (len(keys) - 1)
        else:
            primitive = primitive_of(head, len(args))
            name = int.from_bytes(primitive.name.encode())
            return complexity + primitive.cost + len(args) - len(keys), hash((name, *keys))
        if len(keys) == 1:
            return complexity, keys[0]
        return complexity, hash((1 if head is Add else 2, *sorted(keys)))


def _exponent_complexity(degree: Number) -> float:
    if isinstance(degree, float):
        return 2.0
    if degree.denominator > 1:
        return 1.0 if abs(degree.numerator) == 1 else 1.5
    return 0.25 if degree == -1 else 0.5 if abs(degree) == 2 else 1.0
