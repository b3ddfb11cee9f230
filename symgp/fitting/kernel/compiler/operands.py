"""What a name stands for during translation: an LLVM scalar, an array, or a tuple of operands."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir

BOOL, INT, FLOAT = ir.IntType(1), ir.IntType(64), ir.DoubleType()
TYPE_OF = {bool: BOOL, int: INT, float: FLOAT}
_WIDENING = [BOOL, INT, FLOAT]


class NativeArray(NamedTuple):
    """A contiguous array is the address of its first element, and its length along each axis."""

    pointer: ir.Value
    shape: tuple[ir.Value, ...]

    def at(self, builder: ir.IRBuilder, index: ir.Value) -> NativeArray:
        """The part at this index of the first axis. Unlike Python's, it cannot be negative."""
        for length in self.shape[1:]:
            index = builder.mul(index, length, flags=["nsw"])
        return NativeArray(builder.gep(self.pointer, [index], inbounds=True), self.shape[1:])

    def between(self, builder: ir.IRBuilder, start: ir.Value, stop: ir.Value) -> NativeArray:
        """A slice of the first axis."""
        shape = (builder.sub(stop, start), *self.shape[1:])
        return NativeArray(self.at(builder, start).pointer, shape)

    def read(self, builder: ir.IRBuilder) -> Any:
        """The element if no axis is left, and otherwise the array itself."""
        return self if self.shape else builder.load(self.pointer)


def constant(value: Any) -> Any:
    """A number or a tuple as an operand. Anything else, such as a function, stays as it is."""
    if isinstance(value, tuple):
        return tuple(map(constant, value))
    return TYPE_OF[type(value)](value) if type(value) in TYPE_OF else value


def mapped(change: Callable[[Any], Any], operand: Any) -> Any:
    """An operand of the same structure, with each scalar changed."""
    if not isinstance(operand, tuple):
        return change(operand)
    parts = [mapped(change, part) for part in operand]
    return tuple(parts) if type(operand) is tuple else type(operand)(*parts)


def scalars(operand: Any) -> list[Any]:
    """All the scalars in an operand, in order."""
    found: list[Any] = []
    mapped(found.append, operand)
    return found


def widest(*values: ir.Value) -> ir.Type:
    """The narrowest type that holds all of these numbers."""
    return max((value.type for value in values), key=_WIDENING.index)


def widened(builder: ir.IRBuilder, value: ir.Value, kind: ir.Type) -> ir.Value:
    """The value as one of this type, which must not be narrower than its own."""
    if value.type == kind:
        return value
    if widest(value, kind(0)) != kind:
        raise TypeError(f"a value of type {value.type} does not fit where {kind} is kept")
    whole = builder.zext(value, INT)
    return whole if kind == INT else builder.sitofp(whole, FLOAT)
