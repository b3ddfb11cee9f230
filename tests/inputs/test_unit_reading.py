"""Units are read as scientists mean them, or refused with the readings that they may have."""

import subprocess
import sys

import pint
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgp.inputs.column_units import column_units
from symgp.inputs.unit_names import by_symbol
from symgp.inputs.unit_reading import AmbiguousUnitError, read_unit

REGISTRY = pint.UnitRegistry()
# As it is typed, and as Pint must be told.
MEANINGS = """
J/kg K, J/kgK, J/kg.K, J/kg-K, J/kg/K, J/kg C, J kg-1 K-1, J/(kg*K) = J/(kg*K)
W/m K, W/mK, W/m·K, Wm-1K-1, W/m °C = W/(m*K)
W/m2K, W/m2 K, W m⁻² K⁻¹ = W/(m**2*K)
mPas, mPa.s, mPa s, cP = mPa*s
Pas = Pa*s
Ns = N*s
Nm, N-m, N·m = N*m
Nmm = N*mm
kNm = kN*m
Nms = N*m*s
Nm2/kg2 = N*m**2/kg**2
kWh = kW*hour
mAh = mA*hour
Vs = V*s
m s-1, m.s-1, m per s, m s^{-1}, metres/second = m/s
ms-2, m/s2, m/s/s = m/s**2
kms-1 = km/s
kmh-1, kmh, kph = km/hour
kg m-3, kgm-3, kg/m³ = kg/m**3
gm-3 = g/m**3
gcm-3, g/cc, gm/cc = g/cm**3
kgms-2 = N
mgL-1, mg/l = mg/L
M-1s-1, L/mol s = L/(mol*s)
mol/L s, mol/Ls, M/s = mol/(L*s)
m2 = m**2
cm3, cc, mL = cm**3
µM, μM, uM = micromolar
mcg, ug = microgram
kgs, kilograms = kg
hrs, Hours = hour
ft, feet = foot
min, mins = minute
ms, msec = millisecond
mK = millikelvin
mV/ms = V/s
um2/ms = um**2/ms
C/m2 = coulomb/m**2
F/m = farad/m
pF = picofarad
lb = pound
lb/ft3 = pound/foot**3
lb/in2, psi = psi
ft-lb = foot*force_pound
mm Hg, mmHg = mmHg
Ωm, ohm m = ohm*m
V/√Hz, V/sqrt(Hz) = V/Hz**0.5
MeV/c^2 = MeV/speed_of_light**2
km/s/Mpc = km/s/Mpc
au = astronomical_unit
%, wt% = percent
ppm = ppm
rpm = rpm
deg, °, degrees = degree
/s, 1/s, s-1 = 1/s
-, 1, dimensionless = dimensionless
furlongs = furlong
hartree = hartree
"""
TYPED = [
    (typed, line.split(" = ")[1])
    for line in MEANINGS.strip().splitlines()
    for typed in line.split(" = ")[0].split(", ")
]


def assert_is(unit, meaning):
    si = REGISTRY.Quantity(1.0, meaning).to_base_units()
    assert unit.dimension == {base.strip("[]"): p for base, p in si.dimensionality.items()}
    assert unit.size == pytest.approx(si.magnitude, rel=1e-7, abs=0)


@pytest.mark.parametrize(("typed", "meaning"), TYPED)
def test_units_are_read_as_they_are_meant(typed, meaning):
    assert_is(read_unit(typed), meaning)


def test_the_table_agrees_with_pint():
    named = {unit.name.replace(" ", "_"): unit for unit in by_symbol().values()}
    # Pint has the gauss and the oersted in Gaussian units, and no dimension for the others.
    unlike = ("gauss", "oersted", "pixel", "counts_per_second")
    shared = [n for n, u in named.items() if n in REGISTRY and u.kind != "level" and not u.zero]
    assert len(shared) > 250
    for name in (name for name in shared if not name.endswith(unlike)):
        assert_is(read_unit(name), name)


@pytest.mark.parametrize(
    ("typed", "first", "second"),
    [
        ("C", "coulomb", "Celsius"),
        ("F", "farad", "Fahrenheit"),
        ("J/C", "coulomb", "Celsius"),
        ("ms-1", "millisecond", "m/s"),
        ("kg/ms", "millisecond", "kg/(m s)"),
        ("J/kg*K", "J/(kg K)", "J K/kg"),
        ("AU", "astronomical", "absorbance"),
        ("a.u.", "arbitrary", "atomic"),
        ("Kg", "kilogram", "kelvin"),
        ("Nm3/h", "normal", "newton"),
    ],
)
def test_two_readings_are_both_named(typed, first, second):
    with pytest.raises(AmbiguousUnitError) as caught:
        read_unit(typed)
    assert first in str(caught.value) and second in str(caught.value)


@pytest.mark.parametrize("typed", ["mass", "mb", "mil", "ML", "mg/100 mL", "m)", "m/", "m^(1/0)"])
def test_chance_letters_are_no_unit(typed):
    with pytest.raises(ValueError, match="cannot read the unit"):
        read_unit(typed)


@pytest.mark.parametrize(
    "typed", ["°C", "ºC", "℃", "degC", "deg C", "Deg C", "degrees Celsius", "celsius"]
)
def test_celsius_has_its_zero_unless_it_is_in_a_product(typed):
    assert read_unit(typed).zero == 273.15
    assert read_unit(f"{typed}/min").zero == read_unit("Δ°C").zero == 0


def test_logarithmic_units_are_pure_numbers_and_are_not_converted():
    assert all(read_unit(typed).dimension == {} for typed in ("dB", "dBm", "pH"))
    for other in ("dBW", "mW", "1"):
        with pytest.raises(ValueError, match="cannot be converted"):
            read_unit("dBm").converted(1.0, read_unit(other))


@given(st.text("mskgKCFN°μ/*^-.()[]√ 123", max_size=12))
def test_any_text_is_read_or_refused(text):
    try:
        unit = read_unit(text, asks_pint=False)
    except ValueError:
        return
    assert unit.equals(unit) and unit.in_words()


def test_names_give_units_only_where_they_are_meant_to():
    names = ["T (°C)", "v [m/s]", "t / s", "Time(s)", "x(t)", "a[1]", "L (dorsal)", "q (C)"]
    units = column_units(names, "y", {}, {})
    assert list(units.as_texts("y").values()) == ["°C", "m/s", "s", "s"]
    assert len(units.unread) == 1 and "coulomb" in units.unread[0]


def test_a_stated_unit_overrides_a_name_but_not_a_row():
    units = column_units(["L (cm)"], "y", {}, {"L (cm)": "m"})
    assert units.as_texts("y") == {"L (cm)": "m"} and "not the one in its name" in units.unread[0]
    assert column_units(["T"], "y", {"T": "C"}, {"T": "°C"}).unread == ()
    with pytest.raises(ValueError, match="came in cm"):
        column_units(["L"], "y", {"L": "cm"}, {"L": "m"})


def test_usual_units_load_neither_library():
    code = (
        "import sys; from symgp.estimators.targets import targets_of\n"
        "(target,) = targets_of({'T (°C)': [1.5, 2], 'x (left)': [1, 3]}, {'c (J/K)': [1, 2.5]})\n"
        "assert target.units(None).target and not {'pint', 'uncertainties'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_large_masses_have_prefixes_and_a_factor_is_no_charge():
    assert [read_unit(text).size for text in ("Mg", "Tg")] == pytest.approx([1e3, 1e9])
    with pytest.raises(ValueError, match="write it like"):
        read_unit("1e3 m")
