"""Translating Python functions into LLVM's intermediate form, one construct a method.

A function is translated once for each structure of arguments that it is called with. Its result has
the type that its annotation states, and a variable keeps the type of its first value. Global names
are read once, as constants. What has no method here is refused, with its line.
"""

from __future__ import annotations

import ast
import builtins
import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir

from symgp.fitting.kernel.compiler.boundary import define_entry
from symgp.fitting.kernel.compiler.directives import Generated
from symgp.fitting.kernel.compiler.operands import (
    BOOL,
    INT,
    TYPE_OF,
    NativeArray,
    constant,
    mapped,
    scalars,
    widened,
    widest,
)
from symgp.fitting.kernel.compiler.operations import FUNCTIONS, binary, compare, negated, truth

# Reordering lets sums be vectorised. NaN and infinity keep their meaning.
_REORDERING = ("reassoc", "contract", "nsz")

Later = Callable[[], Any]  # Writes instructions when it is called, and returns their operand.


def translate(function: Callable[..., Any], kinds: Sequence[Any], name: str) -> str:
    """A module in which `name` is the function, for arguments of these kinds from Python."""
    module = ir.Module()
    define_entry(module, name, kinds, partial(_call, {}, function))
    return str(module)


def _call(known: dict[Any, ir.Function], function: Any, builder: ir.IRBuilder, *given: Any) -> Any:
    """Call a function, and translate it first unless it is `known` for such arguments."""
    key = function, mapped(lambda value: str(value.type), given)
    if key not in known:
        known[key] = _Translator(known, builder.module, function, given).translated()
    result = builder.call(known[key], scalars(given))
    if isinstance(result.type, ir.LiteralStructType):
        return tuple(builder.extract_value(result, i) for i in range(len(result.type)))
    return result


class _Translator(ast.NodeVisitor):
    """A translator writes one function. Visiting an expression returns its operand."""

    def __init__(
        self, known: dict[Any, ir.Function], module: ir.Module, function: Any, given: tuple
    ) -> None:
        self._known, self._given = known, given
        self._globals = vars(builtins) | function.__globals__
        is_generated = isinstance(function, Generated)
        tree: Any = ast.parse(function.source() if is_generated else inspect.getsource(function))
        self._definition = definition = tree.body[0]
        types = [value.type for value in scalars(given)]
        signature = ir.FunctionType(self._type_named(definition.returns), types)
        self._function = ir.Function(
            module, signature, module.get_unique_name(f"py.{definition.name}")
        )
        self._function.linkage = "internal"
        self._function.attributes.add("nounwind")
        is_in_order = getattr(function, "is_in_order", False)
        self._function.attributes.add("alwaysinline" if is_in_order else "noinline")
        self._flags = () if is_in_order else _REORDERING
        # LLVM moves a variable from the stack to a register if the first block reserves its place.
        self._stack, self._builder = ir.IRBuilder(self._block()), ir.IRBuilder(self._block())
        self._variables: dict[str, Any] = {}
        self._loops: list[tuple[ir.Block, ir.Block]] = []  # Where to continue, and where to break.

    def translated(self) -> ir.Function:
        arguments = iter(self._function.args)
        for parameter, operand in zip(self._definition.args.args, self._given, strict=True):
            self._assign(ast.Name(parameter.arg), mapped(lambda _: next(arguments), operand))
        self._stack.position_before(self._stack.branch(self._builder.block))
        self._run(self._definition.body)
        if self._function.ftype.return_type == ir.VoidType():
            self._builder.ret_void()
        else:
            self._builder.unreachable()
        return self._function

    def generic_visit(self, node: ast.AST) -> Any:
        raise TypeError(f"cannot compile {ast.unparse(node)!r}, in {self._definition.name}")

    def _type_named(self, annotation: Any) -> ir.Type:
        if isinstance(annotation, ast.Subscript):  # Such as tuple[float, int].
            parts: Any = annotation.slice
            return ir.LiteralStructType(map(self._type_named, parts.elts))
        if isinstance(annotation, ast.Name):
            return TYPE_OF[self._globals[annotation.id]]
        return ir.VoidType()

    def _block(self) -> ir.Block:
        return self._function.append_basic_block()

    def _run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.visit(statement)

    def _test(self, node: ast.expr) -> ir.Value:
        return truth(self._builder, self.visit(node))

    # Statements.

    def visit_Expr(self, node: ast.Expr) -> None:
        self.visit(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        operand = self.visit(node.value)
        for target in node.targets:
            self._assign(target, operand)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._assign(node.target, self.visit(ast.BinOp(node.target, node.op, node.value)))

    def _assign(self, target: Any, operand: Any) -> None:
        if isinstance(target, ast.Tuple):
            for part, value in zip(target.elts, operand, strict=True):
                self._assign(part, value)
            return
        if isinstance(target, ast.Subscript):
            element = self._part(target)
            places = self.generic_visit(target) if element.shape else element.pointer
        elif target.id in self._variables:
            places = self._variables[target.id]
        else:
            places = self._variables[target.id] = mapped(self._reserve, operand)
        for place, value in zip(scalars(places), scalars(operand), strict=True):
            self._builder.store(widened(self._builder, value, place.type.pointee), place)

    def _reserve(self, value: ir.Value) -> ir.Value:
        return self._stack.alloca(value.type)

    def visit_Return(self, node: ast.Return) -> None:
        builder, kind = self._builder, self._function.ftype.return_type
        if node.value is None:
            builder.ret_void()
        elif isinstance(kind, ir.LiteralStructType):
            result = kind(ir.Undefined)
            for i, value in enumerate(self.visit(node.value)):
                result = builder.insert_value(result, widened(builder, value, kind.elements[i]), i)
            builder.ret(result)
        else:
            builder.ret(widened(builder, self.visit(node.value), kind))
        builder.position_at_end(self._block())

    def visit_If(self, node: ast.If) -> None:
        with self._builder.if_else(self._test(node.test)) as (then, otherwise):
            with then:
                self._run(node.body)
            with otherwise:
                self._run(node.orelse)

    def visit_While(self, node: ast.While) -> None:
        self._loop(node, lambda: self._test(node.test), lambda: None)

    def visit_For(self, node: ast.For) -> None:
        builder, array = self._builder, None
        if isinstance(node.iter, ast.Call) and self.visit(node.iter.func) is range:
            bounds = [self.visit(argument) for argument in node.iter.args]
        elif isinstance(items := self.visit(node.iter), NativeArray):
            array, bounds = items, [items.shape[0]]
        else:  # A tuple's length is known, so its loop is written out.
            for item in items:
                self._assign(node.target, item)
                self._run(node.body)
            return
        start, stop = bounds[:2] if len(bounds) > 1 else (INT(0), bounds[0])
        step = bounds[2] if len(bounds) > 2 else INT(1)
        counter = self._reserve(start)
        builder.store(start, counter)

        def advance() -> None:
            index = builder.load(counter)
            builder.store(builder.add(index, step, flags=["nsw"]), counter)
            self._assign(node.target, array.at(builder, index).read(builder) if array else index)

        sign = "<" if step.constant > 0 else ">"
        self._loop(node, lambda: builder.icmp_signed(sign, builder.load(counter), stop), advance)

    def _loop(self, node: ast.For | ast.While, goes_on: Later, advance: Later) -> None:
        if node.orelse:
            self.generic_visit(node)
        builder, head, body, after = self._builder, self._block(), self._block(), self._block()
        builder.branch(head)
        builder.position_at_end(head)
        builder.cbranch(goes_on(), body, after)
        builder.position_at_end(body)
        advance()
        self._loops.append((head, after))
        self._run(node.body)
        self._loops.pop()
        builder.branch(head)
        builder.position_at_end(after)

    def visit_Continue(self, node: ast.Continue) -> None:
        self._builder.branch(self._loops[-1][0])
        self._builder.position_at_end(self._block())

    def visit_Break(self, node: ast.Break) -> None:
        self._builder.branch(self._loops[-1][1])
        self._builder.position_at_end(self._block())

    # Expressions.

    def visit_Constant(self, node: ast.Constant) -> Any:
        return constant(node.value)

    def visit_Name(self, node: ast.Name) -> Any:
        if node.id in self._variables:
            return mapped(self._builder.load, self._variables[node.id])
        return constant(self._globals[node.id])

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        owner = self.visit(node.value)
        field = getattr(owner, node.attr)
        return field if isinstance(owner, tuple) else constant(field)

    def visit_Tuple(self, node: ast.Tuple) -> Any:
        return tuple(map(self.visit, node.elts))

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        return self._part(node).read(self._builder)

    def _part(self, node: ast.Subscript) -> NativeArray:
        array, index = self.visit(node.value), node.slice
        if not isinstance(array, NativeArray) or getattr(index, "step", None):
            self.generic_visit(node)
        if isinstance(index, ast.Slice):
            start = self.visit(index.lower) if index.lower else INT(0)
            stop = self.visit(index.upper) if index.upper else array.shape[0]
            return array.between(self._builder, start, stop)
        for position in scalars(self.visit(index)):
            if isinstance(position, ir.Constant) and position.constant < 0:
                self.generic_visit(node)
            array = array.at(self._builder, position)
        return array

    def visit_Call(self, node: ast.Call) -> Any:
        function, operands = self.visit(node.func), [self.visit(part) for part in node.args]
        if node.keywords:
            return self.generic_visit(node)
        if function in FUNCTIONS:
            return FUNCTIONS[function](self._builder, *operands)
        if hasattr(function, "_fields"):  # A named tuple holds operands as it would hold values.
            return function(*operands)
        if hasattr(function, "__globals__"):
            return _call(self._known, function, self._builder, *operands)
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        left, right = self.visit(node.left), self.visit(node.right)
        try:
            return binary(self._builder, node.op, left, right, self._flags)
        except KeyError:
            return self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return self._builder.not_(self._test(node.operand))
        if isinstance(node.op, ast.USub):
            return negated(self._builder, self.visit(node.operand))
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> Any:
        """A chain of comparisons. Unlike Python, it computes every side."""
        builder, holds = self._builder, BOOL(True)
        sides = [self.visit(side) for side in (node.left, *node.comparators)]
        for operator, left, right in zip(node.ops, sides, sides[1:], strict=False):
            holds = builder.and_(holds, compare(builder, operator, left, right))
        return holds

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        """The truth of `and` or `or`, from no more of its operands than Python would compute."""
        result = self._test(node.values[0])
        for value in node.values[1:]:
            if isinstance(node.op, ast.And):
                result = self._either(result, partial(self._test, value), lambda: BOOL(False))
            else:
                result = self._either(result, lambda: BOOL(True), partial(self._test, value))
        return result

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        branches = partial(self.visit, node.body), partial(self.visit, node.orelse)
        return self._either(self._test(node.test), *branches)

    def _either(self, condition: ir.Value, then: Later, otherwise: Later) -> ir.Value:
        builder, ends = self._builder, []
        with builder.if_else(condition) as branches:
            for branch, compute in zip(branches, (then, otherwise), strict=True):
                with branch:
                    ends.append((compute(), builder.block))
        result = builder.phi(widest(*(value for value, _ in ends)))
        for value, block in ends:
            with builder.goto_block(block):
                result.add_incoming(widened(builder, value, result.type), block)
        return result
