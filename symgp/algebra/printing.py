"""Formulas as text and as LaTeX, for any column names and with every digit of a double."""

from __future__ import annotations

import builtins
import keyword
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from symgp.algebra.parsing import spell
from symgp.algebra.sympy_internals import DOUBLE_BITS, precision_of
from symgp.process.turns import thread_safe

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_GREEK = {
    unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper()}".replace(
            "LAMBDA", "LAMDA"
        )
    ): f"\\{name}"
    for name in _GREEK_NAMES.split()
}
# A column must not look like the constant pi.
_LETTERS = {
    spelling: command
    for letter, command in _GREEK.items()
    for spelling in (letter, command[1:])
    if command != r"\pi"
} | {"hbar": r"\hbar"}
_CHARACTERS = {
    **{letter: f"{{{command}}}" for letter, command in _GREEK.items()},
    **{special: "\\" + special for special in " #$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "+*/=<>()[]|.,:;!?@"},
    **{mark: rf"\text{{{mark}}}" for mark in "-'`"},
    **{'"': r"\text{''}", "\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}"},
    **{"°": r"{{}^{\circ}}", "²": "{{}^{2}}", "³": "{{}^{3}}", "\N{MICRO SIGN}": r"{\mu}"},
    "ß": r"\text{\ss}",
}
_ACCENTS = {
    **{"\u0300": "grave", "\u0301": "acute", "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"},
    **{"\u0306": "breve", "\u0307": "dot", "\u0308": "ddot", "\u030a": "mathring"},
    "\u030c": "check",
}

# Enough for a time stamp. A quotient of two floats seldom ends so soon by chance.
_ORIGIN_DIGITS = 12
# A float that ends so is easier to read with a power of ten.
_PADDING = "000000.0"
# With a smaller offset, the origin is within a few widths of zero.
_FAR_OFFSET = 7

_SUBSCRIPT_DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")


@thread_safe
def text(expr: sympy.Basic, names: Iterable[str] = ()) -> str:
    """The formula as `parse` reads it, or a condition in plain words.

    `names` are any other columns, which a constant must not be mistaken for.

    >>> text(sympy.Symbol("flow rate") * (0.1 + 0.2))
    '0.30000000000000004*`flow rate`'
    """
    return _ParserTextPrinter({name: spell(name) for name in _all_names(expr, names)}).doprint(expr)


def sympy_text(expr: sympy.Basic, aliases: Mapping[str, str]) -> str:
    """The formula as `sympy.sympify` reads it, with each column under its alias."""
    return _SympyTextPrinter({name: alias for alias, name in aliases.items()}).doprint(expr)


def sympy_aliases(names: Iterable[str]) -> dict[str, str]:
    """A map from identifiers that SymPy reads as plain symbols to the columns they stand for.

    >>> sympy_aliases(["x", "E", "flow rate", "flow_rate"])
    {'x': 'x', 'E_': 'E', 'flow_rate_': 'flow rate', 'flow_rate': 'flow_rate'}
    """
    names = list(names)
    reserved = {*sympy.__all__, *dir(builtins), *keyword.kwlist}
    taken = reserved | set(names)
    aliases = {}
    for position, name in enumerate(names):
        alias = name
        if name in reserved or not (name.isascii() and name.isidentifier()):
            alias = "_".join(re.findall("[A-Za-z0-9]+", name)) or str(position)
            alias = alias if alias.isidentifier() else f"x{alias}"
            while alias in taken:
                alias += "_"
            taken.add(alias)
        aliases[alias] = name
    return aliases


@thread_safe
def latex(expr: sympy.Basic, names: Iterable[str] = ()) -> str:
    r"""LaTeX for math mode that needs only amsmath and compiles with pdflatex.

    Different columns print differently, also from any other columns given in `names`.
    A character that pdflatex lacks is shown by its Unicode code point.

    >>> print(latex(sympy.Symbol("cost_%") / sympy.Symbol("omega0")))
    \frac{\mathrm{cost\_\%}}{\omega_{0}}
    """
    expr = sympy.sympify(expr, strict=True)
    return FormulaLatexPrinter(_latex_names(_all_names(expr, names)), expr).doprint(expr)


def bracketed(source: str) -> str:
    """LaTeX in round brackets that grow with it."""
    return rf"\left({source}\right)"


def _all_names(expr: sympy.Basic, names: Iterable[str]) -> list[str]:
    return sorted({*names, *(symbol.name for symbol in expr.atoms(sympy.Symbol))})


def _digits(number: sympy.Float) -> str:
    """The shortest decimal that gives a double back; all the digits of any other Float."""
    if precision_of(number) == DOUBLE_BITS and sympy.Float(float(number)) == number:
        plain = repr(float(number))
        is_padded = plain.endswith(_PADDING)
        return np.format_float_scientific(float(number), trim="-") if is_padded else plain
    return sympy.sstr(number, full_prec=False)


def _whole(number: int) -> str:
    """An integer of any length. Python's own printing refuses more than 4,300 digits."""
    return str(Decimal(int(number)))


def about_origin(argument: sympy.Expr) -> sympy.Expr:
    """A function's argument `a + b*x` as `b*(x - origin)`, if that origin is a short decimal.

    A float `a` must also be large, so that the origin is far from zero.

    >>> x = sympy.Symbol("x")
    >>> text(about_origin(sympy.Rational("52.65") - 0.027 * x)), about_origin(0.5 * x + 1.5)
    ('-0.027*(x - 1950)', 0.5*x + 1.5)
    """
    offset, term = argument.as_coeff_Add()
    slope, variable = term.as_coeff_Mul()
    if not (offset and slope.is_Float and variable.is_Symbol):
        return argument
    if offset.is_Float and not _FAR_OFFSET < abs(offset) < math.inf:
        return argument
    origin = -sympy.Rational(_digits(offset) if offset.is_Float else offset)
    origin /= sympy.Rational(_digits(slope))
    if not abs(origin) < 1e300 or sympy.Rational(f"{float(origin):.{_ORIGIN_DIGITS}g}") != origin:
        return argument
    shown = origin if origin.is_Integer and offset.is_Rational else sympy.Float(float(origin))
    return sympy.Mul(slope, variable - shown, evaluate=False)


class _SympyTextPrinter(StrPrinter):
    """A printer of text that SymPy reads, with every digit and with given spellings of names."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        super().__init__()
        self.spellings = spellings

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        return self.spellings[symbol.name]

    _print_Dummy = _print_Symbol

    def _print_Float(self, number: sympy.Float) -> str:
        return _digits(number)

    def _print_Rational(self, number: sympy.Rational) -> str:
        return _whole(number.p) + ("" if number.q == 1 else f"/{_whole(number.q)}")

    _print_Integer = _print_Rational


class _ParserTextPrinter(_SympyTextPrinter):
    """A printer of text that `parse` reads, and of conditions in words."""

    def _print_Function(self, call: sympy.Expr) -> str:
        arguments = (about_origin(arg) if arg.is_Add else arg for arg in call.args)
        return f"{call.func.__name__}({self.stringify(arguments, ', ')})"

    def _print_hyper(self, call: sympy.hyper) -> str:
        name = f"hyp{len(call.ap)}f{len(call.bq)}"
        return f"{name}({self.stringify([*call.ap, *call.bq, call.argument], ', ')})"

    def _print_Exp1(self, _: Any) -> str:
        return "exp(1)" if "E" in self.spellings else "E"

    def _print_Pi(self, _: Any) -> str:
        return "acos(-1)" if "pi" in self.spellings else "pi"

    def _print_Relational(self, relation: Any) -> str:
        return f"{self._print(relation.lhs)} {relation.rel_op} {self._print(relation.rhs)}"

    def _print_Contains(self, membership: sympy.Contains) -> str:
        element, collection = membership.args
        where = "an integer" if collection == sympy.S.Integers else f"in {self._print(collection)}"
        return f"{self._print(element)} is {where}"

    def _print_And(self, condition: sympy.And) -> str:
        return self._joined(" and ", condition)

    def _print_Or(self, condition: sympy.Or) -> str:
        return self._joined(" or ", condition)

    def _joined(self, word: str, condition: sympy.Basic) -> str:
        return word.join(
            f"({self._print(part)})"
            if isinstance(part, sympy.And | sympy.Or)
            else self._print(part)
            for part in sympy.ordered(condition.args)
        )


class FormulaLatexPrinter(LatexPrinter):
    """A printer of LaTeX with every digit, in which no constant looks like a column."""

    def __init__(self, spellings: Mapping[str, str], expr: sympy.Basic) -> None:
        # Words side by side would run together.
        has_words = any(spellings[name].startswith(r"\mathrm") for name in _all_names(expr, ()))
        super().__init__({"inv_trig_style": "full", "mul_symbol": "dot" if has_words else None})
        self.spellings = spellings

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        return self.spellings[symbol.name]

    def _print_Float(self, number: sympy.Float) -> str:
        mantissa, _, exponent = _digits(number).partition("e")
        return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else mantissa

    def _print_Rational(self, number: sympy.Rational) -> str:
        if number.q == 1:
            return _whole(number.p)
        sign = "- " if number.p < 0 else ""
        return rf"{sign}\frac{{{_whole(abs(number.p))}}}{{{_whole(number.q)}}}"

    def _print_Function(self, call: sympy.Expr, exp: str | None = None) -> str:
        if len(call.args) == 1 and call.args[0].is_Add:
            call = call.func(about_origin(call.args[0]), evaluate=False)
        return super()._print_Function(call, exp)

    def _print_AppliedUndef(self, call: sympy.Expr, exp: str | None = None) -> str:
        name = _conventional(call.name) or _literal(call.name)
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"{name}{power}{{\left({','.join(map(self._print, call.args))} \right)}}"

    def _print_Exp1(self, _: Any = None) -> str:
        return r"\mathrm{e}" if "e" in self.spellings else "e"

    def _print_ExpBase(self, call: sympy.Expr, exp: str | None = None) -> str:
        growth = f"{self._print_Exp1()}^{{{self._print(about_origin(call.args[0]))}}}"
        return growth if exp is None else f"{bracketed(growth)}^{{{exp}}}"

    def parenthesize(self, item: Any, level: int, *args: Any, **options: Any) -> str:
        if isinstance(item, sympy.Float) and level >= PRECEDENCE["Pow"] and "e" in _digits(item):
            return bracketed(self._print(item))
        return super().parenthesize(item, level, *args, **options)


def _latex_names(names: Iterable[str]) -> dict[str, str]:
    """A distinct LaTeX form for each name. Of x0 and x_0, only one can be x_{0}."""
    name_of: dict[str, str] = {}
    for name in names:
        form = _conventional(name)
        if form is None or form in name_of:
            form = _literal(name)
        while form in name_of:
            form += "'"
        name_of[form] = name
    return {name: form for form, name in name_of.items()}


def _conventional(name: str) -> str | None:
    """The LaTeX of a name that is a Latin or Greek letter with an optional subscript, or None."""
    name = name.translate(_SUBSCRIPT_DIGITS)
    match = re.fullmatch(r"([^\W\d_]+)(?:([0-9]+)|_([A-Za-z0-9]+))?", name)
    letter = _letter(match[1]) if match else None
    if match is None or letter is None:
        return None
    subscript = match[2] or match[3]
    if subscript is None:
        return letter
    if not subscript.isdigit():
        subscript = _letter(subscript) or rf"\mathrm{{{subscript}}}"
    return f"{letter}_{{{subscript}}}"


def _letter(word: str) -> str | None:
    return word if len(word) == 1 and word.isascii() else _LETTERS.get(word)


def _literal(name: str) -> str:
    """The LaTeX of any name, upright and character by character."""
    body = "".join(map(_character, name))
    # Brackets keep names such as "2020" and "a+b" from reading as arithmetic.
    if not name[:1].isalpha() or name == "π" or any(mark in name for mark in "+-*/^=<>"):
        body = f"[{body}]"
    return rf"\mathrm{{{body}}}"


def _character(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    parts = unicodedata.normalize("NFD", character)
    base, marks = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and marks in _ACCENTS:
        return rf"\{_ACCENTS[marks]}{{{base}}}"
    return rf"\langle {ord(character):04X}\rangle "
