import shutil
import subprocess

import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sympy import Float, Symbol

from symgp.algebra.canonical import Builder
from symgp.algebra.parsing import parse
from symgp.algebra.printing import latex, sympy_aliases, sympy_text, text
from tests.strategies import build, recipes

NAMES = [
    *("E", "I", "S", "e", "pi", "π", "gamma", "lambda", "Symbol", "sin", "E_", "x0", "x_0"),
    *("flow rate", "flow_rate", "cost_%", "vocal", "温度", "湿度", "2020", "a+b", "a`b", "T (°C)"),
    *("mu", "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}", "Größe", "m_1_2", "v_max", "x²"),
    *(r"\input{x}", "$&#^~", "x'", 'a"b', "_", "a\nb", "}{", "Δt"),
]
x = Symbol("x")
EVERY_NAME = sympy.pi * sympy.E + sum(Symbol(name) ** (n + 2) for n, name in enumerate(NAMES))


@given(recipes())
def test_parse_reads_text_back(recipe):
    expr = build(Builder(), recipe).expr
    assume(expr is not sympy.nan)
    assert parse(text(expr)) == expr


@given(st.floats(allow_nan=False, allow_infinity=False).filter(bool))
def test_doubles_print_shortest_and_read_back(value):
    assert text(Float(value)) == repr(value)
    assert parse(text(Float(value) * x)) == Float(value) * x


def test_any_name_survives_text():
    assert parse(text(EVERY_NAME), NAMES) == EVERY_NAME


def test_any_name_survives_sympy():
    aliases = sympy_aliases(NAMES)
    read = sympy.sympify(sympy_text(EVERY_NAME, aliases))
    assert read.xreplace({Symbol(a): Symbol(name) for a, name in aliases.items()}) == EVERY_NAME


def test_conditions_read_as_words():
    n = Symbol("n")
    condition = ((x > 0) | sympy.Ne(n, 1)) & sympy.Contains(n, sympy.S.Integers)
    assert set(text(condition).split(" and ")) == {"n is an integer", "(x > 0 or n != 1)"}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x0*omega_d", r"\omega_{d} x_{0}"),
        ("vocal*mass", r"\mathrm{mass} \cdot \mathrm{vocal}"),
        ("6.62607015e-34*f", r"6.62607015 \cdot 10^{-34} f"),
        ("0.30000000000000004*x", "0.30000000000000004 x"),
        ("1e-20^x", r"{\left(1 \cdot 10^{-20}\right)}^{x}"),
        ("e*exp(x)", r"e \mathrm{e}^{x}"),
        ("pi*`pi`", r"\pi \cdot \mathrm{pi}"),
        ("`2020`", r"\mathrm{[2020]}"),
    ],
)
def test_latex(formula, expected):
    assert latex(parse(formula)) == expected


@settings(max_examples=10)
@given(st.sets(st.text(min_size=1, max_size=3), max_size=4))
def test_latex_keeps_names_distinct_and_ascii(extra):
    names = {*NAMES, *extra}
    forms = {latex(Symbol(name), names) for name in names}
    assert len(forms) == len(names)
    assert "".join(forms).isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    names = NAMES + [f"a{chr(code)}b" for code in [*range(1, 400), *range(0x391, 0x3CA)]]
    formulas = [EVERY_NAME, *(Symbol(name) ** 2 for name in names)]
    body = "\n\n".join(f"${latex(formula, NAMES)}$" for formula in formulas)
    (tmp_path / "names.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "names.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
