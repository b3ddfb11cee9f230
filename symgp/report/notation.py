"""A symbol fit for a paper for each column, whatever its name."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import sympy
from sympy.printing.precedence import PRECEDENCE

from symgp.algebra.printing import FormulaLatexPrinter, bracketed, latex
from symgp.inputs.validation import listed
from symgp.report.numbers import short

_LONGEST_WORD = 8
# "f(x)" is a name, but "f (Hz)", "f[Hz]" and "Time(s)" have a unit.
_UNIT = re.compile(r"(?<=\S)(?:\s*\[.*\]|\s+\(.*\)|(?<=\w{4})\(.*\)|\s+/\s+\S+)$")
_SUBSCRIPTS = re.compile("[\u2080-\u209c\u1d62-\u1d6a]+")


@dataclass(frozen=True)
class ColumnSymbol:
    """A column's name and its symbol, in LaTeX. `is_obvious` if the symbol says the whole name."""

    name: str
    symbol: str
    is_obvious: bool


class Notation:
    r"""Distinct symbols for the columns and the target. `symbols` overrides any, by name.

    If the target shares its name with a column, it goes by "target" there.

    >>> notation = Notation(["T (K)", "omega_0", "flow rate", "温度"], "Pressure p", {})
    >>> print(*(entry.symbol for entry in notation.entries))
    p T \omega_{0} f x_{4}
    """

    def __init__(
        self, names: Sequence[str], target: str, symbols: Mapping[str, str] | None = None
    ) -> None:
        everyone = [*names, target]
        keys = [*names, "target" if target in names else target]
        found = _overrides(symbols or {}, keys)
        # A name that is a symbol as it stands has the first claim to it.
        for place, name in enumerate(everyone):
            symbol = _plain(name)
            if place not in found and symbol and symbol not in found.values():
                found[place] = symbol
        for place, name in enumerate(everyone):
            if place not in found:
                options = _candidates(name, position=place + 1 if place < len(names) else 0)
                found[place] = next(option for option in options if option not in found.values())
        *inputs, self.target = (
            ColumnSymbol(name, found[place], found[place] == _plain(name))
            for place, name in enumerate(everyone)
        )
        self.entries = (self.target, *inputs)
        self._spellings = {entry.name: entry.symbol for entry in inputs}
        if "e" in found.values():  # The printer then sets Euler's number upright.
            self._spellings.setdefault("e", "e")

    def series(self, letters: str) -> Iterator[sympy.Symbol]:
        """New symbols such as c_1, c_2, ..., on the first letter that no column or part has."""
        named = (symbol for name, symbol in self._spellings.items() if not name.startswith("\0"))
        used = {symbol.partition("_")[0] for symbol in (self.target.symbol, *named)}
        letter = next((c for c in letters if c not in used), rf"\hat{{{letters[0]}}}")
        for number in count(1):
            # SymPy orders factors by name, and these should come first.
            symbol = sympy.Symbol(f"\0{letter}{number:06}")
            self._spellings[symbol.name] = f"{letter}_{{{number}}}"
            yield symbol

    def adopt(self, names: Sequence[str]) -> None:
        """Spell further symbols, such as a definition's parameters, unlike those so far."""
        for name in names:
            if name not in self._spellings:
                symbol = latex(sympy.Symbol(name))
                while symbol in (self.target.symbol, *self._spellings.values()):
                    symbol = f"{{{symbol}}}'"
                self._spellings[name] = symbol

    def show(self, expr: sympy.Basic) -> str:
        """The expression in this notation, as LaTeX for math mode."""
        return _PaperPrinter(self._spellings, expr).doprint(expr)


class _PaperPrinter(FormulaLatexPrinter):
    """The LaTeX printer for a paper: floats are short, and any base can carry an exponent."""

    def _print_Float(self, number: sympy.Float) -> str:
        """A float with every digit, but with no run of zeros that a reader would have to count."""
        is_double = sympy.Float(float(number)) == number
        return short(float(number)) if is_double else super()._print_Float(number)

    def parenthesize(self, item: Any, level: int, *args: Any, **options: Any) -> str:
        if isinstance(item, sympy.Float) and level >= PRECEDENCE["Pow"]:
            source = self._print(item)
            return bracketed(source) if item < 0 or "^" in source else source
        return super().parenthesize(item, level, *args, **options)

    def _print_Pow(self, power: sympy.Pow) -> str:
        base = self.spellings[power.base.name] if power.base.is_Symbol else ""
        if base.endswith("'"):  # A prime is a superscript, and TeX allows only one.
            spellings = {**self.spellings, power.base.name: f"{{{base}}}"}
            return _PaperPrinter(spellings, power).doprint(power)
        return super()._print_Pow(power)


def _overrides(symbols: Mapping[str, str], keys: list[str]) -> dict[int, str]:
    """The user's own symbols, checked, by the places of their columns among `keys`."""
    found: dict[int, str] = {}
    for name, symbol in symbols.items():
        if name not in keys:
            raise ValueError(f"symbols names {name!r}, but the columns are {listed(keys)}")
        if not isinstance(symbol, str) or not symbol.strip("$ "):
            raise ValueError(f"the symbol for {name!r} must be LaTeX, not {symbol!r}")
        symbol = symbol.strip("$ ")
        symbol = _letter(symbol) or symbol
        if symbol in found.values():
            raise ValueError(f"two columns are given the symbol {symbol}")
        found[keys.index(name)] = symbol
    return found


def _letter(name: str) -> str | None:
    """The name in LaTeX if it is a letter, perhaps with a subscript, or a difference such as ΔT."""
    name = _SUBSCRIPTS.sub(lambda low: "_" + unicodedata.normalize("NFKC", low[0]), name)
    name = name.replace("\N{MICRO SIGN}", "μ").replace("\N{OHM SIGN}", "Ω").replace("ħ", "hbar")
    if markup := re.fullmatch(r"\$?\\?(\w+?)(?:_\{?\\?(\w+)\}?)?\$?", name):
        name = "_".join(filter(None, markup.groups()))
    if name.startswith("Δ") and (rest := _letter(name[1:])):
        return rf"\Delta {rest}"
    symbol = latex(sympy.Symbol(name)) if name else r"\mathrm"
    return None if symbol.startswith(r"\mathrm") else symbol


def _plain(name: str) -> str | None:
    """The name itself, if it is a letter or a short word."""
    is_word = re.fullmatch(f"[A-Za-z][A-Za-z0-9]{{1,{_LONGEST_WORD - 1}}}", name)
    return _letter(name) or (rf"\mathrm{{{name}}}" if is_word else None)


def _candidates(name: str, position: int) -> Iterator[str]:
    """Symbols in order of preference, without end. The target's position is 0."""
    stem = _UNIT.sub("", name).strip()
    words = re.findall(r"[^\s,]+", stem)
    ends = words[-1:] + words[:1] if len(words) > 1 else []
    yield from filter(None, [_plain(stem), *map(_letter, ends)])
    unaccented = "".join(unicodedata.normalize("NFD", character)[0] for character in stem)
    initials = "".join(word[0] for word in re.findall("[A-Za-z]+", unaccented))
    letter = initials[:1].replace("e", "E").replace("o", "O") or ("x" if position else "y")
    if initials or not position:
        yield letter
    if initials[1:]:
        yield rf"{letter}_{{\mathrm{{{initials[1:4].lower()}}}}}"
    if position and not initials:
        yield f"{letter}_{{{position}}}"
    for number in count(1):
        yield f"{letter}_{{{number}}}"
