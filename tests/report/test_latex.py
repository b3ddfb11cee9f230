import re
import subprocess
from decimal import Decimal

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from symgp.algebra.programs.program import Program
from symgp.report import tex
from symgp.report.equations import Typesetter
from symgp.report.lines import LineBreaker, width
from symgp.report.notation import Notation
from symgp.report.numbers import measurement
from tests.report.runs import AWKWARD, run_of
from tests.strategies import NAMES, SYMBOLS, formulas

x, y, z = SYMBOLS
LONG_SUM = sum((k + 0.2345) * x**k * sympy.sin(k * y) for k in range(1, 12))


def symbols_for(*names, target="y", symbols=None):
    return [entry.symbol for entry in Notation(names, target, symbols).entries]


@pytest.mark.parametrize(
    ("name", "symbol"),
    {
        **{"T (K)": "T", "v[m/s]": "v", "t / s": "t", "Time(s)": r"\mathrm{Time}", "x0": "x_{0}"},
        **{"lambda": r"\lambda", "ω₀": r"\omega_{0}", "E_kin": r"E_{\mathrm{kin}}"},
        **{"ΔT (°C)": r"\Delta T", r"$\alpha_{1}$": r"\alpha_{1}", "wavelength λ (nm)": r"\lambda"},
        **{"mass": r"\mathrm{mass}", "flow rate": "f", "Öffnungswinkel": "O", "温度": "x_{1}"},
        **{"pi": r"\mathrm{pi}", "2020": "x_{1}", "f(x)": "f"},
    }.items(),
)
def test_symbols(name, symbol):
    assert symbols_for(name) == ["y", symbol]


@given(
    st.lists(st.sampled_from(AWKWARD) | st.text(min_size=1), unique=True), st.sampled_from(AWKWARD)
)
def test_symbols_are_distinct_and_hold_no_text_of_the_user(names, target):
    symbols = symbols_for(*names, target=target)
    assert len(set(symbols)) == len(symbols)
    assert all(re.fullmatch(r"[A-Za-z0-9\\_{} ]+", symbol) for symbol in symbols)


def test_symbols_can_be_chosen():
    assert symbols_for("T", "angle", symbols={"angle": "T", "y": "theta"}) == [
        r"\theta",
        "T_{1}",
        "T",
    ]
    assert symbols_for("y", symbols={"target": r"$\dot y$"}) == [r"\dot y", "y"]
    with pytest.raises(ValueError, match="symbols names 'b'"):
        symbols_for("a", symbols={"b": "c"})
    with pytest.raises(ValueError, match="two columns"):
        symbols_for("a", "b", symbols={"a": "c", "b": "c"})


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (1.23456, 0.0996, r"1.23 \pm 0.10"),
        (2.384, 0.0089, r"2.384 \pm 0.009"),
        (-123456.7, 2345, r"(-1.235 \pm 0.023) \cdot 10^{5}"),
        (-0.0001, 0.52, r"0.00 \pm 0.52"),
        (0.1591, 2.8e-18, r"0.1591 \pm 3 \cdot 10^{-18}"),
        (0.1 + 0.2, float("inf"), "0.30000000000000004"),
    ],
)
def test_digits_match_the_error(value, error, shown):
    assert measurement(value, error) == shown


@given(st.floats(-1e300, 1e300), st.floats(1e-300, 1e300))
def test_rounding_moves_a_value_by_a_fraction_of_its_error(value, error):
    source = measurement(value, error).replace(r" \cdot 10^{", "e").replace("}", "")
    pair, _, power = source.lstrip("(").partition(")")
    shown, spread = (float(Decimal(part + power)) for part in pair.split(r" \pm "))
    assert abs(shown - value) <= error / 15
    assert spread == pytest.approx(error, rel=0.34)


def test_constants_are_named_with_their_signs():
    setter = Typesetter(run_of(sympy.exp(-0.5 * x) + 0.5 * x + 1.5e13, target="v (m/s)"))
    sign = {0.5: "+ c_{1} x + e^{- c_{1} x}", -0.5: "- c_{1} x + e^{c_{1} x}"}
    terms = sign[setter.run.result.constants[0].value].replace(" + e", " + c_{2} + e").lstrip("+ ")
    assert f"v = {terms}\n" in setter.equation(named=True)
    assert r"1.5 \cdot 10^{13}" in setter.equation()
    assert setter.legend() == "Here $v$ is {``}v (m/s)''."
    assert "k_{1} c" in Typesetter(run_of(2.5 * sympy.Symbol("c"), ["c"])).equation(named=True)
    assert not Typesetter(run_of(x)).constants_table()


@settings(max_examples=30)
@given(formulas(max_leaves=25))
def test_broken_lines_fit_and_lose_no_variable(expr):
    notation = Notation(NAMES, "t")
    lines, parts = LineBreaker(notation, 12).broken(expr)
    lines += [line for _, more in parts for line in more]
    assert all(width(line) <= 12 or re.search(r"\d{8}", line) for line in lines)
    letters = re.findall(r"\\[a-z]+|([xyz])", " ".join(lines))
    assert set(letters) - {""} == {symbol.name for symbol in expr.free_symbols}


def test_a_broken_sum_keeps_every_term_and_sign():
    notation, expr = Notation(NAMES, "t"), LONG_SUM - z / x - 3 * y
    lines, parts = LineBreaker(notation, 25).broken(expr)
    assert len(lines) > 2
    assert not parts
    assert " ".join(line.removeprefix("{}") for line in lines) == notation.show(expr)


def test_everything_compiles_within_the_margins(tmp_path):
    u, call = sympy.Symbol("u"), sympy.Function("ADF0")
    program = Program((("ADF0", sympy.Lambda(y, y**2 + u)),), (call(x) / LONG_SUM,))
    wide = [LONG_SUM, LONG_SUM / sympy.sqrt(1 + LONG_SUM**2), sympy.exp(sympy.sin(LONG_SUM))]
    setter = Typesetter(run_of(wide[1], NAMES, others=wide), {"x": "x'", "y": r"\dot{q}"}, line=40)
    columns = [sympy.Symbol(f"{name}!") for name in AWKWARD]
    product = Typesetter(
        run_of(sympy.Mul(*(c**2 for c in columns)), [c.name for c in columns]), line=20
    )
    parts = [
        *(setter.equation(index, label=f"eq:{index}") for index in range(3)),
        *(setter.program(program), setter.front_table(long=True), product.equation()),
        setter.constants_table("100% of a_1", "tab:constants"),
        " ".join(tex.escape(chr(code)) for code in [*range(0x500), *range(0x2000, 0x2300)]),
        tex.table(["[a]", "*"], [["(b)", "\\"], ["*", "}"]]),
    ]
    path = tmp_path / "a %b.tex"
    path.write_text(tex.document("T & é", "\n\n".join(parts)))
    assert tex.compile_pdf(path).read_bytes().startswith(b"%PDF")
    assert {file.suffix for file in tmp_path.iterdir()} == {".tex", ".pdf"}
    command = [
        "pdflatex",
        "-draftmode",
        "-interaction=nonstopmode",
        path.rename(tmp_path / "a.tex"),
    ]
    assert b"Overfull" not in subprocess.check_output(command, cwd=tmp_path)


def test_a_failure_to_compile_gives_the_cause(tmp_path, monkeypatch):
    path = tmp_path / "bad.tex"
    path.write_text(tex.document("", r"\nonsense"))
    with pytest.raises(ValueError, match=r"Undefined control sequence.*nonsense"):
        tex.compile_pdf(path)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(FileNotFoundError, match="texlive-latex-recommended"):
        tex.compile_pdf(path)
