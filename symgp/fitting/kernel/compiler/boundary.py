"""The instructions by which compiled code takes arguments from Python, and hands values to it.

They use Python's C interface, so compiled code holds the interpreter's lock while it runs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from symgp.fitting.kernel.compiler.directives import ArrayKind
from symgp.fitting.kernel.compiler.operands import FLOAT, INT, TYPE_OF, NativeArray, widened

_BYTE = ir.IntType(8)
_ADDRESS = _BYTE.as_pointer()


def external(builder: ir.IRBuilder, name: str, signature: ir.FunctionType) -> ir.Function:
    """A function that the process already has."""
    module = builder.module
    return module.globals.get(name) or ir.Function(module, signature, name)


def define_entry(
    module: ir.Module, name: str, kinds: Sequence[Any], body: Callable[..., Any]
) -> None:
    """Define a function for ctypes, which returns as a Python object what `body` computes.

    The body is given a builder and the operands. The variable "callback" is left for the loader.
    """
    ir.GlobalVariable(module, _ADDRESS, "callback").initializer = _ADDRESS(None)
    types = [_ADDRESS if isinstance(kind, ArrayKind) else TYPE_OF[kind] for kind in kinds]
    entry = ir.Function(module, ir.FunctionType(_ADDRESS, types), name)
    builder = ir.IRBuilder(entry.append_basic_block())
    operands = [
        _array_of(builder, argument, kind) if isinstance(kind, ArrayKind) else argument
        for argument, kind in zip(entry.args, kinds, strict=True)
    ]
    result = body(builder, *operands)
    with builder.if_then(_is_free_of_errors(builder)):
        builder.ret(_to_python(builder, result))
    builder.ret(_ADDRESS(None))


def call_python(builder: ir.IRBuilder, *operands: Any) -> None:
    """Call the callback, unless it has failed before."""
    with builder.if_then(_is_free_of_errors(builder)):
        callback = builder.load(builder.module.globals["callback"])
        arguments = _to_python(builder, operands)
        result = _call(builder, "PyObject_CallObject", _ADDRESS, callback, arguments)
        for reference in (arguments, result):
            _call(builder, "Py_DecRef", ir.VoidType(), reference)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *addresses: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [_ADDRESS] * len(addresses))
    return builder.call(external(builder, name, signature), addresses)


def _is_free_of_errors(builder: ir.IRBuilder) -> ir.Value:
    return builder.icmp_unsigned("==", _call(builder, "PyErr_Occurred", _ADDRESS), _ADDRESS(None))


def _array_of(builder: ir.IRBuilder, array: ir.Value, kind: ArrayKind) -> NativeArray:
    """Read the fields that NumPy's `PyArray_DATA` and `PyArray_DIMS` read, which its ABI fixes."""
    head = ir.ArrayType(_BYTE, object.__basicsize__)
    fields = [head, TYPE_OF[kind.element].as_pointer(), ir.IntType(32), INT.as_pointer()]
    record = builder.load(builder.bitcast(array, ir.LiteralStructType(fields).as_pointer()))
    data, lengths = builder.extract_value(record, 1), builder.extract_value(record, 3)
    shape = (builder.load(builder.gep(lengths, [INT(axis)])) for axis in range(kind.axes))
    return NativeArray(data, tuple(shape))


def _to_python(builder: ir.IRBuilder, operand: Any) -> ir.Value:
    """A new Python object. An array becomes its address, whether it holds floats, and its shape."""
    values = []

    def described(part: Any) -> str:
        if isinstance(part, NativeArray):
            holds_floats = INT(int(part.pointer.type == FLOAT.as_pointer()))
            return described((builder.ptrtoint(part.pointer, INT), holds_floats, part.shape))
        if isinstance(part, tuple):
            return f"({''.join(map(described, part))})"
        values.append(part if part.type == FLOAT else widened(builder, part, INT))
        return "d" if part.type == FLOAT else "L"

    letters = bytearray(f"{described(operand)}\0", "ascii")
    kind, module = ir.ArrayType(_BYTE, len(letters)), builder.module
    text = ir.GlobalVariable(module, kind, module.get_unique_name("format"))
    text.initializer, text.linkage, text.global_constant = kind(letters), "internal", True
    build = external(builder, "Py_BuildValue", ir.FunctionType(_ADDRESS, [_ADDRESS], var_arg=True))
    return builder.call(build, [builder.bitcast(text, _ADDRESS), *values])
