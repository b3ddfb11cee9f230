"""The units that are known by their symbols, with the prefixes that each takes in practice.

Pint knows a thousand more, and lets any of them take any prefix, so that almost any few letters
are some unit to it: Nm is a yarn count, and pH a picohenry. It also takes half a second to load.
So it is asked only for units that are written out in full.
"""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

from symgp.algebra.interning import ABSOLUTE_ZEROS
from symgp.inputs.unit import NamedUnit, Unit

_PREFIXES = {
    "a": ("atto", -18),
    "f": ("femto", -15),
    "p": ("pico", -12),
    "n": ("nano", -9),
    "μ": ("micro", -6),
    "m": ("milli", -3),
    "c": ("centi", -2),
    "d": ("deci", -1),
    "h": ("hecto", 2),
    "k": ("kilo", 3),
    "M": ("mega", 6),
    "G": ("giga", 9),
    "T": ("tera", 12),
    "P": ("peta", 15),
}
# Symbols | names | prefixes | definition. The first symbol and name are those that are shown.
# A definition is a product of numbers, base dimensions and the units above it.
_TABLE = f"""
m | meter metre | fpnμmcdkM | [length]
g | gram gramme | fpnμmkMGTP | 0.001 [mass]
s sec secs | second | afpnμmk | [time]
A | ampere amp | fpnμmkM | [current]
K degK | kelvin | nμm | [temperature]
mol | mole | afpnμmk | [substance]
cd | candela | m | [luminosity]
°C degC oC | degree_Celsius celsius centigrade | | K
°F degF oF | degree_Fahrenheit fahrenheit | | {5 / 9} K
°R degR | degree_Rankine rankine | | °F
Δ°C delta_degC | delta_degree_Celsius | | K
Δ°F delta_degF | delta_degree_Fahrenheit | | °F
rad | radian | nμm | 1
deg ° | degree | m | {math.pi / 180}
arcmin | arcminute | | {math.pi / 10800}
arcsec | arcsecond | μm | {math.pi / 648000}
rev | turn revolution | | {2 * math.pi}
sr | steradian | | 1
% pct wt% vol% mol% | percent | | 0.01
permille ‰ | permille | | 0.001
ppm ppmv | ppm | | 1e-6
ppb ppbv | ppb | | 1e-9
count cts | count | | 1
min mins | minute | | 60 s
h hr hrs | hour | | 60 min
d | day | | 24 h
wk | week | | 7 d
yr yrs y | year | kMG | 365.25 d
month | month | | 30.4375 d
Hz | hertz | μmkMGT | s^-1
rpm RPM | revolutions_per_minute | | rev min^-1
bpm | beats_per_minute | | min^-1
cps | counts_per_second | k | s^-1
cpm | counts_per_minute | | min^-1
Å | angstrom | | 1e-10 m
micron | micron | | μm
in | inch inches | | 0.0254 m
ft | foot feet | | 12 in
yd | yard | | 3 ft
mi | mile | | 5280 ft
nmi | nautical_mile | | 1852 m
au | astronomical_unit | | 149597870700 m
ly | light_year | | 9460730472580800 m
pc | parsec | kMG | {648000 / math.pi} au
ha | hectare | | 1e4 m^2
L l | liter litre | fpnμmcdhk | 0.001 m^3
cc | cubic_centimeter | | mL
gal | US_liquid_gallon gallon | | 231 in^3
t | metric_ton tonne | kMG | 1000 kg
lb lbs lbm | pound | | 0.45359237 kg
oz | ounce | | 0.0625 lb
Da u amu | dalton | kM | 1.66053906892e-27 kg
mph | mile_per_hour | | mi h^-1
kph | kilometer_per_hour | | km h^-1
kn | knot | | nmi h^-1
c | speed_of_light | | 299792458 m s^-1
N | newton | fpnμmckM | kg m s^-2
dyn | dyne | | 1e-5 N
kgf | force_kilogram | | 9.80665 N
lbf | force_pound | | 9.80665 lb m s^-2
Pa | pascal | nμmhkMGT | N m^-2
bar | bar | μmdkM | 1e5 Pa
atm | standard_atmosphere atmosphere | μ | 101325 Pa
Torr | torr | m | {101325 / 760} Pa
mmHg | millimeter_Hg | | 133.322387415 Pa
inHg | inch_Hg | | 25.4 mmHg
cmH2O | centimeter_H2O | | 98.0665 Pa
psi psia | pound_force_per_square_inch | k | lbf in^-2
P | poise | mc | 0.1 Pa s
St | stokes | c | cm^2 s^-1
J | joule | afpnμmkMGTP | N m
erg | erg | | 1e-7 J
cal | calorie | k | 4.184 J
eV | electron_volt electronvolt | μmkMGTP | 1.602176634e-19 J
Btu BTU | british_thermal_unit | | 1055.056 J
W | watt | fpnμmkMGT | J s^-1
hp | horsepower | | 550 ft lbf s^-1
C | coulomb | afpnμmk | A s
e | elementary_charge | | 1.602176634e-19 C
V | volt | pnμmkM | W A^-1
F | farad | afpnμm | C V^-1
Ω ohm Ohm | ohm | nμmkMG | V A^-1
S | siemens | pnμmdkM | A V^-1
Wb | weber | μm | V s
H | henry | nμm | Wb A^-1
T | tesla | fpnμm | Wb m^-2
G | gauss | μmk | 1e-4 T
Oe | oersted | k | {250 / math.pi} A m^-1
lm | lumen | | cd sr
lx | lux | k | lm m^-2
Bq | becquerel | mkMG | s^-1
Ci | curie | pnμm | 3.7e10 Bq
Gy | gray | μmck | J kg^-1
Sv | sievert | nμm | J kg^-1
Jy | jansky | μmkM | 1e-26 W m^-2 Hz^-1
M | molar | fpnμm | mol L^-1
kat | katal | nμ | mol s^-1
U | enzyme_unit | mk | μmol min^-1
IU | international_unit | μm | [IU]
px | pixel | | [pixel]
dB | decibel | | 1
dBm | decibelmilliwatt | | 1
dBW | decibelwatt | | 1
dBV | decibelvolt | | 1
dBA | A_weighted_decibel | | 1
Np | neper | | 1
pH | pH | | 1
mag | magnitude | | 1
OD Abs | absorbance | | 1
"""
_ZEROS = dict(zip(("°C", "°F"), map(float, ABSOLUTE_ZEROS), strict=True))
_KINDS = {
    **dict.fromkeys(("dB", "dBm", "dBW", "dBV", "dBA", "Np", "pH", "mag", "OD"), "level"),
    **dict.fromkeys(("rad", "deg", "arcmin", "arcsec", "rev", "rpm"), "angle"),
    **dict.fromkeys(("Δ°C", "Δ°F"), "difference"),
}


@cache
def by_symbol() -> dict[str, NamedUnit]:
    """The units of the table by each symbol, with and without prefixes."""
    found: dict[str, NamedUnit] = {}
    for symbols, names, prefixes, definition in _rows():
        product = Unit.of(_factor(word, found) for word in definition)
        symbol, dimension = symbols[0], tuple(sorted(product.dimension.items()))
        extras = _ZEROS.get(symbol, 0.0), _KINDS.get(symbol, "")
        named = NamedUnit(symbol, names[0].replace("_", " "), product.size, dimension, *extras)
        found |= dict.fromkeys(symbols, named)
        for prefix in "".join(prefixes):
            prefixed = _prefixed(prefix, named)
            for spelling in ("μ", "u", "mc") if prefix == "μ" else (prefix,):
                found = {spelling + each: prefixed for each in symbols} | found
    return found


def by_name(word: str) -> NamedUnit | None:
    """The unit of the table with this name, in any case, perhaps with a prefix or in the plural."""
    names = _names()
    for name in (word.lower(), word.lower().removesuffix("s")):
        if name in names:
            return names[name]
        for prefix, (spelled, _) in _PREFIXES.items():
            rest = names.get(name.removeprefix(spelled))
            if rest is not None and not rest.zero:
                return _prefixed(prefix, rest)
    return None


def by_name_in_pint(word: str) -> NamedUnit | None:
    """The unit of which this is Pint's full name, perhaps in the plural."""
    registry = _registry()
    for prefix, name, _ in registry.parse_unit_name(word):
        if word in (prefix + name, f"{prefix}{name}s"):
            return from_pint(prefix + name, registry.Quantity)
    return None


def from_pint(name: str, quantity: Any) -> NamedUnit:
    """The unit of this name in the registry whose class of quantities is given."""
    if (known := by_name(name)) is not None:
        return known
    start, one, two = (float(quantity(x, name).to_root_units().magnitude) for x in (0.0, 1.0, 2.0))
    if not math.isclose(two - one, one - start):
        return NamedUnit(name, name.replace("_", " "), kind="level")
    bases = quantity(1.0, name).dimensionality
    powers = {base.strip("[]"): pint_power(power) for base, power in bases.items()}
    size = (one - start) * 1e-3 ** float(powers.get("mass", 0))  # Pint's root is the gram.
    dimension = tuple(sorted(powers.items()))
    return NamedUnit(name, name.replace("_", " "), size, dimension, start / (one - start))


def pint_power(power: float) -> Fraction:
    """The fraction that one of Pint's exponents, which are floats, stands for."""
    return Fraction(power).limit_denominator(1000)


def own_unit(name: str) -> NamedUnit:
    """A unit that is a dimension of its own."""
    return NamedUnit(f"[{name}]", name, 1.0, ((name, Fraction(1)),))


@cache
def _rows() -> list[list[list[str]]]:
    return [[cell.split() for cell in line.split("|")] for line in _TABLE.strip().splitlines()]


@cache
def _names() -> dict[str, NamedUnit]:
    return {name.lower(): by_symbol()[row[0][0]] for row in _rows() for name in row[1]}


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _factor(word: str, known: dict[str, NamedUnit]) -> tuple[NamedUnit, Fraction]:
    base, _, power = word.partition("^")
    if base[0].isdigit():
        return NamedUnit(base, base, float(base)), Fraction(1)
    return own_unit(base[1:-1]) if base[0] == "[" else known[base], Fraction(power or 1)


def _prefixed(prefix: str, named: NamedUnit) -> NamedUnit:
    spelled, exponent = _PREFIXES[prefix]
    size = named.size * 10.0**exponent
    return replace(named, symbol=prefix + named.symbol, name=spelled + named.name, size=size)
