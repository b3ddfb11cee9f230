"""The shortcuts that rest on SymPy's private names or copy its rules, and their checks.

SymPy's constructors sort, evaluate and ask for assumptions, which a search cannot afford for each
node. The shortcuts fill in SymPy's objects directly and predict its choices. No release promises
that they work, so at first use each is compared with SymPy's public interface on a few samples.
One that disagrees, or lacks a name, gives way to that interface, which is slower.

No other module may use a private name of SymPy.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache, cmp_to_key
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import mpmath
import sympy
from mpmath.libmp import MPZ, prec_to_dps
from sympy import Add, Basic, Float, Mul, Pow
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.functions.special.hyper import TupleArg
from sympy.logic.boolalg import BooleanFunction

from symgp.process.notices import warn
from symgp.process.settings import mpmath_bits

if TYPE_CHECKING:
    from symgp.algebra.canonical import Builder
    from symgp.algebra.interning import Interned

DOUBLE_BITS = 53

RawFloat = tuple[int, Any, int, int]
"""mpmath's form of a binary number: its sign bit, mantissa, exponent and the mantissa's length."""
SortKey = Any
"""A key that sorts expressions as `Basic.compare` does, and so as sums and products hold them."""
Assembler = Callable[[list[Basic], list[SortKey]], tuple[Basic, SortKey]]
"""A function from arguments and their keys to an unevaluated node and its key."""

_new = object.__new__
_public_key = cmp_to_key(Basic.compare)
_by_size = attrgetter("size")
# These heads also hold their arguments as a set.
_UNORDERED = (sympy.And, sympy.Or, sympy.Xor, sympy.Min, sympy.Max)
# The constructors of these heads do not take `evaluate=False`, or rewrite in spite of it.
_WITHOUT_OPTION = (sympy.Lambda, sympy.Tuple, TupleArg, ExprCondPair, sympy.Xor)
_REWRITING = (*_WITHOUT_OPTION, sympy.Piecewise, sympy.ITE)


class Shortcuts(NamedTuple):
    """A choice of the shortcuts to take.

    `floats` reads a Float's fields. `construction` makes nodes without their constructors, in
    the order and the normal form that those would give. `leading_sign` predicts which of `u` and
    `-u` stands inside an odd or even function.
    """

    floats: bool
    construction: bool
    leading_sign: bool


@cache
def verified_shortcuts() -> Shortcuts:
    """The shortcuts that agree with the installed SymPy."""
    construction = _passes(_check_construction)
    if not construction:
        warn(
            f"symgp cannot build expressions directly with SymPy {sympy.__version__}, so searches "
            "will be several times slower; SymPy 1.14 does not have this problem",
            RuntimeWarning,
        )
    return Shortcuts(_passes(_check_floats), construction, construction and _passes(_check_signs))


# Floats


def precision_of(number: Float) -> int:
    """The number of bits that a Float was rounded to."""
    return number._prec if verified_shortcuts().floats else _public_precision(number)


def is_binary(number: Any) -> bool:
    """Whether this is a Float, an mpmath number, or any other number that `raw_float` reads."""
    return isinstance(number, Float) or hasattr(number, "_mpf_")


def raw_float(number: Any) -> RawFloat:
    """The exact value of a Float or of an mpmath number."""
    if isinstance(number, Float) and not verified_shortcuts().floats:
        return _public_raw_float(number)
    return number._mpf_


def to_mpmath(number: sympy.Expr) -> Any:
    """A constant's real or complex value, at mpmath's working precision."""
    if verified_shortcuts().floats:
        return number._to_mpmath(mpmath.mp.prec)
    return _public_to_mpmath(number)


def binary_float(mantissa: int, exponent: int, precision: int) -> Float:
    """The Float `mantissa * 2**exponent`, of this many bits."""
    if mantissa == 0:  # SymPy would make mpmath's zero an Integer.
        return Float(0, precision=precision)
    with mpmath_bits(precision):
        return Float(mpmath.mpf((mantissa, exponent)), precision=precision)


def _public_precision(number: Float) -> int:
    (bits,) = re.findall(r"precision=(\d+)", sympy.srepr(number))
    return int(bits)


def _public_raw_float(number: Float) -> RawFloat:
    with mpmath_bits(_public_precision(number)):
        return mpmath.mpf(number)._mpf_


def _public_to_mpmath(number: sympy.Expr) -> Any:
    digits = prec_to_dps(mpmath.mp.prec) + 5
    real, imaginary = number.evalf(digits).as_real_imag()
    if not (real.is_Number and imaginary.is_Number):
        raise ValueError(f"{number} is not a number")
    parts = [mpmath.mpf(part if part.is_Float else float(part)) for part in (real, imaginary)]
    return mpmath.mpc(*parts) if imaginary else parts[0]


# Construction


def unevaluated(head: Any, args: Sequence[Basic]) -> Basic:
    """`head(*args)` as it stands, for any head that a formula or a condition may have."""
    if head in _REWRITING and verified_shortcuts().construction:
        return _bare(head, args)
    return _public_unevaluated(head, args)


def stored_args(expr: Basic) -> tuple[Basic, ...]:
    """The arguments in any order. `Xor.args` sorts them at each use."""
    return expr._args if verified_shortcuts().construction else expr.args


def in_stored_order(args: Iterable[sympy.Expr]) -> list[sympy.Expr]:
    """Terms or factors in the order that a sum or a product holds them: the number comes first."""
    return sorted(args, key=lambda arg: (not arg.is_Number, _public_key(arg)))


def assembler_of(head: Any, shortcuts: Shortcuts) -> Assembler:
    """The function that makes nodes of a sum, product, power, function or connective."""
    return _direct_assembler(head) if shortcuts.construction else _public_assembler(head)


def make_double(value: float, shortcuts: Shortcuts) -> tuple[Float, SortKey]:
    """The Float for a finite double other than zero, and its key."""
    if not shortcuts.construction:
        number = Float(value)
        return number, _public_key(number)
    top, bottom = abs(value).as_integer_ratio()
    zeros = (top & -top).bit_length() - 1 if bottom == 1 else 0
    top >>= zeros
    raw = 1 if value < 0 else 0, MPZ(top), zeros + 1 - bottom.bit_length(), top.bit_length()
    number = _new(Float)
    number._assumptions, number._mhash, number._args = Float.default_assumptions, None, ()
    number._mpf_, number._prec = raw, DOUBLE_BITS
    return number, (_class_rank("Float"), 2, raw, DOUBLE_BITS)


def key_of(expr: Basic, shortcuts: Shortcuts) -> SortKey:
    """The key of an atom that was made elsewhere."""
    if not shortcuts.construction:
        return _public_key(expr)
    content = expr._hashable_content()
    return (_class_rank(type(expr).__name__), len(content), *content)


@cache
def _class_rank(name: str) -> tuple[int, str]:
    listed = sympy.core.basic.ordering_of_classes
    return listed.index(name) if name in listed else len(listed) + 1, name


def _direct_assembler(head: Any) -> Assembler:
    rank, assumptions = _class_rank(head.__name__), head.default_assumptions
    is_arithmetic, is_unordered = head in (Add, Mul, Pow), head in _UNORDERED
    nargs = None if is_arithmetic else head.nargs

    def assemble(args: list[Basic], keys: list[SortKey]) -> tuple[Basic, SortKey]:
        expr = _new(head)
        expr._assumptions, expr._mhash, expr._args = assumptions, None, tuple(args)
        if is_arithmetic:
            expr.is_commutative = True
        else:
            expr.nargs = nargs
            if is_unordered:
                expr._argset = frozenset(args)
        return expr, (rank, len(args), *keys)

    return assemble


def _public_assembler(head: Any) -> Assembler:
    def assemble(args: list[Basic], keys: list[SortKey]) -> tuple[Basic, SortKey]:
        expr = _public_unevaluated(head, args)
        return expr, _public_key(expr)

    return assemble


def _bare(head: Any, args: Sequence[Basic]) -> Basic:
    expr = Basic.__new__(head, *args)
    if head in _UNORDERED:
        expr._argset = frozenset(args)
    return expr


def _public_unevaluated(head: Any, args: Sequence[Basic]) -> Basic:
    return head(*args) if head in _WITHOUT_OPTION else head(*args, evaluate=False)


class ConnectiveOrder:
    """The order of `sympy.ordered`, in which `And`, `Or` and `Xor` hold their arguments.

    It goes by the count of nodes, and then by `Basic.sort_key`.
    """

    def __init__(self) -> None:
        self._keys: dict[Interned, tuple[float, Any]] = {}

    def sorted(self, parts: Iterable[Interned], may_hold_floats: bool) -> list[Interned]:
        args = sorted(parts, key=_by_size)
        # Sizes are SymPy's counts where there are no floats, and only small parts tend to tie.
        tied = len(args)
        while tied > 1 and not may_hold_floats and args[tied - 1].size != args[tied - 2].size:
            tied -= 1
        if tied > 1:
            args[:tied] = sorted(args[:tied], key=self._key)
        return args

    def _key(self, node: Interned) -> tuple[float, Any]:
        key = self._keys.get(node)
        if key is None:
            if issubclass(node.head, BooleanFunction):
                counts, parts = zip(*map(self._key, node.args), strict=True)
                key = (1 + sum(counts), (node.head.class_key(), (len(parts), parts)))
            else:
                key = (_node_count(node), node.expr.sort_key())
            self._keys[node] = key
        return key


def _node_count(node: Interned) -> float:
    return 0.5 if node.expr.is_Float else 1 + sum(map(_node_count, node.args))


# The leading sign


class LeadingSign:
    """SymPy's choice between `u` and `-u` inside an odd or even function.

    `could_extract_minus_sign` breaks a tie between the terms of a sum by the sign of the one that
    prints first. That takes up to a millisecond, and a coarse look at the terms nearly always
    tells.
    """

    def __init__(self, shortcuts: Shortcuts) -> None:
        self._predicts = shortcuts.leading_sign
        self._class_keys: dict[type, Any] = {}

    def is_negative(self, node: Interned) -> bool:
        """Whether SymPy would take a minus sign out of the expression."""
        if node.head is not Add:
            return node.coefficient < 0
        if self._predicts:
            negative = [(t.coefficient if t.value is None else t.value) < 0 for t in node.args]
            surplus = 2 * sum(negative) - len(negative)
            if surplus:
                return surplus > 0
            leader = self._first_printed(node.args)
            if leader is not None:
                return negative[leader]
        return node.expr.could_extract_minus_sign()

    def _first_printed(self, terms: tuple[Interned, ...]) -> int | None:
        """The term that is greatest in lexicographic order, or None if that needs a closer look."""
        generators: dict[Any, dict[Any, dict[int, int]]] = {}
        for index, term in enumerate(terms):
            for factor in term.args if term.head is Mul else (term,):
                if factor.value is None:
                    rank, generator, degree = self._decompose(factor)
                    generators.setdefault(rank, {}).setdefault(generator, {})[index] = degree
        leaders = list(range(len(terms)))
        for rank in sorted(generators):
            # Generators of one rank come in an unknown order, so all must agree.
            verdicts = []
            for degrees in generators[rank].values():
                highest = max(degrees.get(index, 0) for index in leaders)
                winners = [index for index in leaders if degrees.get(index, 0) == highest]
                if winners != leaders and winners not in verdicts:
                    verdicts.append(winners)
            if len(verdicts) > 1:
                return None
            leaders = verdicts[0] if verdicts else leaders
            if len(leaders) == 1:
                return leaders[0]
        return None

    def _decompose(self, factor: Interned) -> tuple[Any, Any, int]:
        """A coarse sort key, the generator and its whole exponent, as in `decompose_power`."""
        if factor.head is Pow:
            base, exponent = factor.args
            rank = self._rank(base)
        elif factor.head is sympy.exp:
            base, exponent = None, factor.args[0]
            rank = self._rank(factor)
        else:
            return self._rank(factor), factor, 1
        multiple = exponent.coefficient if exponent.value is None else exponent.value
        if not isinstance(multiple, int | Fraction):
            if exponent.value is not None:
                return rank, factor, 1
            # A float stays in the generator, but its sign comes out.
            return rank, (base, exponent.unscaled, 1, abs(multiple)), 1 if multiple > 0 else -1
        tail = None if exponent.value is not None else exponent.unscaled or exponent
        if tail is None and multiple.denominator == 1:
            return rank, base, multiple.numerator
        return rank, (base, tail, multiple.denominator), multiple.numerator

    def _rank(self, node: Interned) -> Any:
        if node.head not in self._class_keys:
            self._class_keys[node.head] = node.expr.class_key()
        return self._class_keys[node.head], node.expr.name if node.expr.is_Symbol else ""


# The checks. A sample is a number, a symbol, or a tuple of a head and samples.

_X, _Y = sympy.symbols("x y")
_CONSTRUCTION_SAMPLES = (
    (Add, (sympy.sin, _X), (Pow, _X, 2), _Y, (Mul, _Y, _X, 2.5), (Mul, _Y, _X, _X), _X, 0.75),
    (Mul, (sympy.exp, _Y), (sympy.exp, _X), (Pow, _X, Fraction(1, 2)), (Add, _X, 1), _Y, -3),
    (Add, (sympy.log, _X), (sympy.exp, _X), (Mul, 2, _X), (Mul, 0.3, _Y), (Pow, _X, -1)),
    (sympy.Xor, (sympy.Or, (sympy.Not, _X), _Y), (sympy.And, _Y, _X), _Y),
)
_SIGN_SAMPLES = (
    (Add, _Y, (Mul, -1, _X)),
    (Add, (Mul, -1, (Pow, _X, 2)), (Mul, _X, _Y)),
    (Add, (Mul, -1, (sympy.sin, _X)), (Pow, _X, Fraction(1, 2))),
    (Add, -1, (Mul, 2, (sympy.exp, (Mul, -2, _X)))),
)


def _passes(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception:  # A private name may be gone, or may now mean anything.
        return False


def _check_floats() -> bool:
    number = binary_float(-5, -3, 70)
    return (
        number._prec == 70
        and tuple(number._mpf_) == (1, 5, -3, 3)
        and sympy.Rational(1, 4)._to_mpmath(DOUBLE_BITS) == 0.25
    )


def _check_construction() -> bool:
    """Each node made directly must be what its constructor makes of the same arguments."""
    from symgp.algebra.programs.logic import LogicBuilder  # It is built on this module.

    builder = LogicBuilder(Shortcuts(floats=False, construction=True, leading_sign=False))
    nodes = [_built(builder, sample) for sample in _CONSTRUCTION_SAMPLES]
    parts = {part.expr for node in nodes for part in (node, *node.args) if part.args}
    pairs = [(part, part.func(*part.args)) for part in parts]
    pairs.append((builder.number(-0.1).expr, Float(-0.1)))
    pairs.append((_bare(sympy.Tuple, [_X, _Y]), sympy.Tuple(_X, _Y)))
    return all(
        ours == theirs
        and hash(ours) == hash(theirs)
        and ours._args == theirs.args
        and _fields(ours) >= _fields(theirs)
        for ours, theirs in pairs
    )


def _check_signs() -> bool:
    from symgp.algebra.canonical import Builder  # It is built on this module.

    shortcuts = Shortcuts(floats=False, construction=True, leading_sign=True)
    builder, predicted = Builder(shortcuts), LeadingSign(shortcuts)
    sums = (_built(builder, sample) for sample in _SIGN_SAMPLES)
    return all(predicted.is_negative(s) == s.expr.could_extract_minus_sign() for s in sums)


def _built(builder: Builder, sample: Any) -> Interned:
    if isinstance(sample, tuple):
        return builder.build(sample[0], [_built(builder, part) for part in sample[1:]])
    return builder.intern(sample) if isinstance(sample, Basic) else builder.number(sample)


def _fields(expr: Basic) -> set[str]:
    """The names of the attributes that an object holds."""
    slots = (name for kind in type(expr).__mro__ for name in vars(kind).get("__slots__", ()))
    return {name for name in slots if hasattr(expr, name)} | set(getattr(expr, "__dict__", ()))
