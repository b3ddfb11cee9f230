"""Reading a unit as scientists type it. Text with two likely readings is refused with both."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from symgp.inputs.unit import NamedUnit, Unit
from symgp.inputs.unit_names import by_name, by_name_in_pint, by_symbol, own_unit

_LONGEST, _MOST_DOUBTFUL_WORDS, _MOST_JOINED = 100, 4, 3
# Shorter words are symbols, whatever Pint has under such a name.
_SHORTEST_NAME = 4
_NO_UNIT = ("", "-", "none", "dimensionless", "unitless")
_RESPELLINGS = (
    (r"[\u2212\u2013]", "-"),
    (r"[\u2044\u2215]|\bper\b", "/"),
    (r"\bsqrt\b", "√"),
    (r"(?:°|\b(?i:deg(?:rees?)?))[ ._]*(?=[CFR]\b|(?i:celsius|fahrenheit)\b)(.)\w*", r"°\1"),
    (r"(?:°|\b(?i:deg(?:rees?)?))[ ._]*K\b", "K"),
    (r"\b(mm|cm|in) (Hg|H2O)\b", r"\1\2"),
)
_NUMBER = r"[-+]?\d{1,2}(?:\.\d{1,3})?(?!\d)"
_TOKEN = re.compile(
    rf"""\s*(?:
        (?:\*\*|\^)\s*(?P<power>{_NUMBER}|[({{]\s*{_NUMBER}(?:/[1-9]\d?)?\s*[)}}])
      | (?<=[^\W\d]|[)\]])(?P<suffix>-[1-9]|[2-4])(?!\d|\.\d)
      | (?P<word>\[[^\W\d]\w*\]|[a-z_]+H2O|(?:[^\W\d]|[°%‰])+|1(?![\d.eE]))
      | (?P<dot>[·⋅•\u2219.]|(?<=\S)-(?=[^\W\d]|°))
      | (?P<sign>[*\u00d7/()√])
    )""",
    re.VERBOSE,
)
# The units that people run together, as in mPas, kWh or J/kgK.
_JOINED = re.compile(r"[μumckMGT]?(?:m|g|s|L|l|N|Pa|J|W|V|A|Ω|mol|eV)|[hKT]|hr|min|sr|°[CF]|lbf|ft")
# These words have a second reading, which is taken where it alone makes a familiar quantity.
_SECOND_READINGS = {"C": "°C", "F": "°F", "ms": "m s", "mK": "m K", "lb": "lbf"}
# Of these, neither reading is the usual one.
_EVEN_ODDS = ("C", "F")
_FAMILIAR = (
    "K, K/s, 1/K, J/K, J/(kg K), J/(mol K), W/(m K), W/(m2 K), K/W, m2 K/W, V/K, Ω/K, Pa/K, "
    "A s, A, V, V/m, A s/m2, A s/m3, A s m, A s/kg, A s/mol, s/Ω, s/(Ω m), s/(Ω m2), s/(Ω kg), "
    "N m2/(A s)^2, 1/s, m/s, m/s2, N, N s, Pa, Pa s, J, kg/s"
)
_REFUSED = {
    "AU": "an astronomical unit (write au) or absorbance (write OD)",
    "ppt": "parts per thousand (write ‰) or per trillion (write 1)",
    "kt": "a knot (write kn) or a kilotonne (write kilotonne)",
}
# These are told in the whole text, as they are not one word.
_REFUSED_PHRASES = {
    r"\b(?:[aA]\. ?[uU]|[aA]rb)\b(?!])": "arbitrary units (write a name in brackets, such as "
    "[signal]) or atomic units (write hartree, bohr, ...)",
    r"\bNm\^?3": "a normal cubic metre (write m^3) or newtons times that (write N m^3)",
}
_OWN = "put a unit of your own in brackets, as in [USD]/kg"

_Factors = list[tuple[NamedUnit, Fraction]]


class AmbiguousUnitError(ValueError):
    """This error says that a text is a unit in more than one way."""


class _UnitToken(NamedTuple):
    kind: str
    text: str


@lru_cache(maxsize=1024)
def read_unit(text: str, asks_pint: bool = True) -> Unit:
    """The unit that a text means. A name in brackets is a dimension of its own.

    With `asks_pint`, a rare unit is known by its full name.

    >>> print(read_unit("J/kg K"), read_unit("mPas"), read_unit("kg m-3"), sep=", ")
    J/(kg K), mPa s, kg/m^3
    >>> read_unit("C")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    symgp...: cannot read the unit 'C': it may be coulomb or degree Celsius; write coulomb or °C
    """
    try:
        if len(text) > _LONGEST:
            raise ValueError(f"it is longer than {_LONGEST} characters")
        return _likely_reading(_tokens(text), asks_pint)
    except ValueError as error:
        raise type(error)(f"cannot read the unit {text[:_LONGEST]!r}: {error}") from None


def _tokens(text: str) -> list[_UnitToken]:
    # This makes digits of superscripts, and one letter of each kind of mu, omega and angstrom.
    text = unicodedata.normalize("NFKC", re.sub("[º˚]", "°", text)).strip()
    if text.lower() in _NO_UNIT:
        return [_UnitToken("word", "1")]
    for pattern, readings in _REFUSED_PHRASES.items():
        if re.search(pattern, text):
            raise AmbiguousUnitError(f"it may be {readings}")
    for pattern, spelling in _RESPELLINGS:
        text = re.sub(pattern, spelling, text)
    tokens, position, text = [], 0, text.strip().removesuffix(".")
    while position < len(text):
        if (match := _TOKEN.match(text, position)) is None:
            raise ValueError("write it like kg*m/s^2, or 1")
        kind = str(match.lastgroup)
        tokens.append(_UnitToken("power" if kind == "suffix" else kind, match[kind]))
        position = match.end()
    return tokens


def _likely_reading(tokens: list[_UnitToken], asks_pint: bool) -> Unit:
    """The usual reading, unless another makes a familiar quantity."""
    doubtful = [t.text for t in tokens if t.kind == "word" and t.text in _SECOND_READINGS]
    words = list(dict.fromkeys(doubtful))[:_MOST_DOUBTFUL_WORDS]
    usual = _Parser(tokens, set(), asks_pint).whole()
    is_even = any(word in _EVEN_ODDS for word in words)
    has_length = any(named.name.endswith("meter") for named, _ in usual.factors)
    # Beside a length, as in μm2/ms, an m is no second one. A pound alone is a mass.
    words = [w for w in words if not (w[0] == "m" and has_length) and (is_even or tokens[1:])]
    if not words:
        return usual
    readings = [
        _Parser(tokens, set(filter(None, choice)), asks_pint).whole()
        for choice in product(*(("", word) for word in words))
    ]
    likely = [unit for unit in readings if unit.dimension in _familiar_dimensions()]
    if len(likely) == 1:
        return likely[0]
    if not likely and not is_even:
        return usual
    raise _ambiguity(*(likely or readings)[:2])


def _ambiguity(first: Unit, second: Unit) -> AmbiguousUnitError:
    def spelled(unit: Unit) -> str:
        plain = str(unit)
        for word in _SECOND_READINGS:
            plain = re.sub(rf"(?<![\w°]){word}\b", by_symbol()[word].name, plain)
        return plain

    meanings = f"{first.in_words()} or {second.in_words()}"
    return AmbiguousUnitError(f"it may be {meanings}; write {spelled(first)} or {spelled(second)}")


@cache
def _familiar_dimensions() -> list[dict[str, Fraction]]:
    return [read_unit(text).dimension for text in _FAMILIAR.split(", ")]


class _Parser:
    """A parser reads tokens as a product, with the second reading of the `reread` words.

    All that follows a slash is below the line, as in J/kg K.
    """

    def __init__(self, tokens: list[_UnitToken], reread: set[str], asks_pint: bool) -> None:
        self._left, self._reread, self._asks_pint = tokens[::-1], reread, asks_pint

    def whole(self) -> Unit:
        factors = self._product()
        if self._left:
            raise ValueError("its brackets do not match")
        return Unit.of(factors)

    def _take(self, *wanted: str) -> str | None:
        """The next token's text, if it is a sign or is of a kind among these."""
        if self._left:
            kind, text = self._left[-1]
            if (text if kind == "sign" else kind) in wanted:
                return self._left.pop().text
        return None

    def _product(self) -> _Factors:
        is_below = bool(self._take("/"))
        factors = _raised(self._power(is_below), -1 if is_below else 1)
        while self._left and self._left[-1].text != ")":
            sign = self._take("/", "*", "\u00d7", "dot")
            is_below |= sign == "/"
            part = self._power(is_below)
            # A program would put the K of J/kg*K above the line, and its author means it below.
            is_doubtful = sign in ("*", "\u00d7") or (sign != "/" and any(p < 0 for _, p in part))
            if is_below and is_doubtful and part:
                raise _ambiguity(Unit.of(factors + _raised(part, -1)), Unit.of(factors + part))
            factors += _raised(part, -1 if is_below else 1)
        return factors

    def _power(self, is_below: bool) -> _Factors:
        if self._take("√"):
            return _raised(self._power(is_below), Fraction(1, 2))
        before: _Factors = []
        if self._take("("):
            base = self._product()
            if not self._take(")"):
                raise ValueError("its brackets do not match")
        elif (word := self._take("word")) is not None:
            if not (self._left and self._left[-1].kind == "power"):
                word = _unabbreviated(word, is_below)
            factors = [(named, Fraction(1)) for named in self._word(word)]
            before, base = factors[:-1], factors[-1:]  # The square in Nm2 is the metre's alone.
        else:
            raise ValueError("write it like kg*m/s^2, or 1")
        return before + _raised(base, Fraction((self._take("power") or "1").strip("(){} ")))

    def _word(self, word: str) -> list[NamedUnit]:
        symbols = by_symbol()
        if word == "1":
            return []
        if word[0] == "[":
            return [own_unit(word[1:-1])]
        if word in _REFUSED:
            raise AmbiguousUnitError(f"{word} may be {_REFUSED[word]}")
        if word in self._reread:
            return [symbols[part] for part in _SECOND_READINGS[word].split()]
        if (named := symbols.get(word) or by_name(word)) is not None:
            return [named]
        if word[0] == "K" and (kilo := symbols.get(f"k{word[1:]}")) and word[1:] in symbols:
            one = Fraction(1)
            apart = Unit(((symbols["K"], one), (symbols[word[1:]], one)))
            raise _ambiguity(Unit(((kilo, one),)), apart)
        if joined := min(_splits(word, _MOST_JOINED), key=len, default=None):
            return [symbols[part] for part in joined]
        if self._asks_pint and len(word) >= _SHORTEST_NAME and (named := by_name_in_pint(word)):
            return [named]
        alike = [symbol for symbol in symbols if symbol.lower() == word.lower()]
        advice = f"did you mean {' or '.join(alike)}?" if alike else f"write it in full, or {_OWN}"
        raise ValueError(f"{word} is no usual symbol; {advice}")


def _unabbreviated(word: str, is_below: bool) -> str:
    """The symbol for an everyday spelling, which with a power is two units, as in gm-3 or kms-1."""
    if not is_below and re.fullmatch("[kmc][gmlL]s", word):
        return word[:-1]
    return {"gm": "g", "gms": "g", "kmh": "kph"}.get(word, word)


def _splits(word: str, most: int) -> Iterator[list[str]]:
    """The ways to cut a word into at most so many symbols, with longer ones first."""
    for end in range(len(word) if most else 0, 0, -1):
        head, rest = word[:end], word[end:]
        # Within a longer word, as in kgms-2, these are two units.
        if head in by_symbol() and _JOINED.fullmatch(head) and head != "ms":
            tails = _splits(rest, most - 1) if rest else iter([[]])
            yield from ([head, *tail] for tail in tails if head not in tail)


def _raised(factors: _Factors, exponent: Fraction | int) -> _Factors:
    return [(named, power * exponent) for named, power in factors]
