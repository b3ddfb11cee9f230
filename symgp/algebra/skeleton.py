"""A skeleton is what is left of a formula when its coefficients are forgotten.

Its complexity is counted in symbols: 1 for a variable, 1 for each plus sign between terms that
vary, a primitive's own `cost` for a call, and the costs below. A coefficient is free, since a fit
gives every term one. The digits of constants are charged elsewhere.
"""

from __future__ import annotations

from sympy import Add, Mul, Pow, exp

from symgp.algebra.interning import Interned, Number
from symgp.algebra.primitives import primitive_of

# The discount on `1 + f`: an offset costs less than the 2 of a plus sign and a variable, because
# laws are full of forms such as `1 - v**2/c**2` and `1/(1 + exp(u))`. Any number and either sign
# get it, since a coefficient outside the sum turns `c + f` into `1 + f/c`.
_OFFSET = 1.25
# Half a plus sign, because a product keeps units consistent and needs no further coefficient.
_PRODUCT = 0.5
# An exponent costs the less, the commoner it is in laws.
_RECIPROCAL = 0.25
_SQUARE = 0.5
_WHOLE_POWER_OR_ROOT = 1.0
_OTHER_FRACTION = 1.5
_FITTED_EXPONENT = 2.0

# Exponents that differ by less than one over this may share a key.
_EXPONENT_STEPS = 64
_POWER_TAG, _SUM_TAG, _PRODUCT_TAG = range(3)
# The memory is emptied at this size, so that a long search holds no more.
_MAX_REMEMBERED = 20_000


class Skeletons:
    """A memory of the skeletons of expressions from one builder."""

    def __init__(self) -> None:
        self._known: dict[Interned, tuple[float, int]] = {}

    def complexity(self, node: Interned) -> float:
        return self.of(node)[0]

    def of(self, node: Interned) -> tuple[float, int]:
        """The skeleton's complexity, and a key that equal skeletons share.

        Keys ignore offsets too, since a fit supplies those anyway. They hash integers only, so
        they are the same in every process.
        """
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
            code = 0 if isinstance(degree, float) else int(degree * _EXPONENT_STEPS)
            return complexity + _exponent_complexity(degree), hash((_POWER_TAG, key, code))
        complexity, keys = 0.0, []
        for arg in args:
            if arg.value is None:
                part, key = self.of(arg)
                complexity += part
                keys.append(key)
        numbers = len(args) - len(keys)
        if head is Add:
            complexity += len(keys) - 1 + _OFFSET * numbers
        elif head is Mul:
            complexity += _PRODUCT * (len(keys) - 1)
        else:
            primitive = primitive_of(head, len(args))
            if head is exp and args[0].head is Add and args[0].args[0].value is not None:
                complexity -= _OFFSET  # It is only the coefficient outside, written another way.
            name = int.from_bytes(primitive.name.encode())
            return complexity + primitive.cost + numbers, hash((name, *keys))
        if len(keys) == 1:
            return complexity, keys[0]
        return complexity, hash((_SUM_TAG if head is Add else _PRODUCT_TAG, *sorted(keys)))


def _exponent_complexity(degree: Number) -> float:
    if isinstance(degree, float):
        return _FITTED_EXPONENT
    if degree == -1:
        return _RECIPROCAL
    if degree in (2, -2):
        return _SQUARE
    if degree.denominator == 1 or abs(degree.numerator) == 1:
        return _WHOLE_POWER_OR_ROOT
    return _OTHER_FRACTION
