"""The operators and library functions that compiled code may use, as LLVM instructions."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from symgp.fitting.kernel.compiler import directives
from symgp.fitting.kernel.compiler.boundary import call_python, external
from symgp.fitting.kernel.compiler.operands import BOOL, FLOAT, INT, widened, widest

_ON_FLOATS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_ON_INTEGERS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul"}
_ON_BITS = {ast.BitAnd: "and_", ast.BitOr: "or_", ast.LShift: "shl", ast.RShift: "ashr"}
_SIGNS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


def binary(
    builder: ir.IRBuilder, operator: ast.operator, left: Any, right: Any, flags: tuple[str, ...]
) -> ir.Value:
    """Arithmetic on two numbers. As in NumPy, dividing by zero gives infinity or NaN."""
    kind = type(operator)
    if kind is ast.Pow:
        return _from_library("llvm.pow.f64")(builder, left, right)
    if kind in _ON_BITS:
        method, wanted, flags = _ON_BITS[kind], widest(left, right), ()
    elif kind in _ON_INTEGERS and widest(left, right) != FLOAT:
        method, wanted, flags = _ON_INTEGERS[kind], INT, ("nsw",)
    else:
        method, wanted = _ON_FLOATS[kind], FLOAT
    left, right = widened(builder, left, wanted), widened(builder, right, wanted)
    return getattr(builder, method)(left, right, flags=flags)


def negated(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    if value.type == FLOAT:
        return builder.fneg(value)
    if isinstance(value, ir.Constant):  # A range must know the sign of its step.
        return INT(-value.constant)
    return builder.neg(widened(builder, value, INT))


def compare(builder: ir.IRBuilder, operator: ast.cmpop, left: Any, right: Any) -> ir.Value:
    """A comparison of two numbers. With NaN, only `!=` holds."""
    sign, kind = _SIGNS[type(operator)], widest(left, right, INT(0))
    left, right = widened(builder, left, kind), widened(builder, right, kind)
    if kind == INT:
        return builder.icmp_signed(sign, left, right)
    return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, left, right)


def truth(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return value if value.type == BOOL else compare(builder, ast.NotEq(), value, INT(0))


def _from_library(name: str) -> Callable[..., ir.Value]:
    """A function of floats that LLVM or the C library has under this name."""

    def call(builder: ir.IRBuilder, *arguments: ir.Value) -> ir.Value:
        function = external(builder, name, ir.FunctionType(FLOAT, [FLOAT] * len(arguments)))
        floats = [widened(builder, argument, FLOAT) for argument in arguments]
        return builder.call(function, floats, attrs=("readnone", "nounwind"))

    return call


def _extreme(beats: ast.cmpop) -> Callable[..., ir.Value]:
    def choose(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
        kind = widest(first, second)
        first, second = widened(builder, first, kind), widened(builder, second, kind)
        return builder.select(compare(builder, beats, second, first), second, first)

    return choose


def _absolute(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    if value.type == FLOAT:
        return _from_library("llvm.fabs.f64")(builder, value)
    return _extreme(ast.Gt())(builder, value, negated(builder, value))


def _truncated(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.fptosi(value, INT) if value.type == FLOAT else widened(builder, value, INT)


_IN_C = ("exp", "log", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "erf")
# Each takes the builder, and then the operands of the Python function that it stands for.
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): _from_library(name) for name in _IN_C},
    math.sqrt: _from_library("llvm.sqrt.f64"),
    np.floor: _from_library("llvm.floor.f64"),
    abs: _absolute,
    min: _extreme(ast.Lt()),
    max: _extreme(ast.Gt()),
    bool: truth,
    int: _truncated,
    float: lambda builder, value: widened(builder, value, FLOAT),
    len: lambda builder, array: array.shape[0],
    directives.fma: _from_library("llvm.fma.f64"),
    directives.to_bits: lambda builder, value: builder.bitcast(value, INT),
    directives.from_bits: lambda builder, bits: builder.bitcast(bits, FLOAT),
    directives.call_back: call_python,
}
