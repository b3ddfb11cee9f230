import ast
import builtins
import pickle
import subprocess
import sys
from pathlib import Path

import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.printing.latex import LatexPrinter
from sympy.printing.pycode import PythonCodePrinter
from sympy.printing.str import StrPrinter

import symgp
from symgp.algebra import sympy_internals as internals
from symgp.algebra.canonical import Builder
from symgp.algebra.primitives import DEFAULT_NAMES
from symgp.algebra.programs.logic import LogicBuilder
from symgp.algebra.sympy_internals import Shortcuts, verified_shortcuts
from symgp.saving.expressions import ExpressionWriter, read_expressions
from tests.algebra import test_logic
from tests.strategies import SYMBOLS, UNUSUAL, build, rebuilt, recipes

x, y, z = SYMBOLS
NONE = Shortcuts(floats=False, construction=False, leading_sign=False)


@pytest.fixture
def changed_sympy(monkeypatch):
    """A patcher of SymPy, after which the checks run anew."""
    verified_shortcuts.cache_clear()
    sympy.core.cache.clear_cache()
    yield monkeypatch
    monkeypatch.undo()
    verified_shortcuts.cache_clear()
    sympy.core.cache.clear_cache()


@pytest.fixture(params=["shortcuts", "public"])
def either_path(request, monkeypatch):
    if request.param == "public":
        monkeypatch.setattr(internals, "verified_shortcuts", lambda: NONE)


def test_the_installed_sympy_passes_the_checks():
    found = verified_shortcuts()
    assert found.floats and found.construction
    # Later releases break ties between signs by another rule.
    assert found.leading_sign == sympy.__version__.startswith("1.14.")


@pytest.mark.parametrize("names", [DEFAULT_NAMES, UNUSUAL], ids=["default", "unusual"])
def test_both_paths_build_the_same_expression(names):
    @given(recipes(names))
    @settings(max_examples=100)
    def check(recipe):
        direct, public = build(Builder(), recipe), build(Builder(NONE), recipe)
        assert sympy.srepr(direct.expr) == sympy.srepr(public.expr)
        assert direct.expr == public.expr and hash(direct.expr) == hash(public.expr)
        assert (direct.size, direct.depth) == (public.size, public.depth)
        assert rebuilt(public.expr) == public.expr == pickle.loads(pickle.dumps(public.expr))

    check()


@given(test_logic.recipes)
def test_both_paths_build_the_same_condition(recipe):
    builders = LogicBuilder(), LogicBuilder(NONE)
    direct, public = (test_logic.made(recipe, b.intern, b.build).expr for b in builders)
    assert direct == public and direct.args == public.args


def test_the_public_path_does_not_evaluate_what_would_take_for_ever():
    made = []
    for builder in (Builder(), Builder(NONE)):
        node = builder.raised(builder.intern(x + y + z), 900)
        for _ in range(12):
            inner = builder.add([builder.one, builder.apply(sympy.sin, node)])
            node = builder.apply(sympy.tanh, builder.raised(inner, 0.5))
        made.append(node.expr)
    assert made[0] == made[1]


def test_floats_are_read_exactly(either_path):
    @given(st.integers(-(2**80), 2**80), st.integers(-2000, 2000), st.integers(81, 300))
    def check(mantissa, exponent, precision):
        number = internals.binary_float(mantissa, exponent, precision)
        sign, top, power, _ = internals.raw_float(number)
        assert (-1) ** sign * top * sympy.S(2) ** power == mantissa * sympy.S(2) ** exponent
        assert internals.precision_of(number) == precision

    check()
    with mpmath.workdps(50):
        assert mpmath.almosteq(internals.to_mpmath(sympy.pi / 3), mpmath.pi / 3, 1e-49)
        assert internals.to_mpmath(2 + sympy.I) == mpmath.mpc(2, 1)
        with pytest.raises(ValueError):
            internals.to_mpmath(x + 1)


@pytest.mark.parametrize(
    "expr",
    [
        sympy.Mul(2, x + 1, evaluate=False),
        sympy.Piecewise((x, x > 0), (sympy.Float(2, 30), True)),
        sympy.Lambda((x, y), sympy.Max(x, y)),
        sympy.Xor(x, sympy.ITE(x, y, z), y & z),
    ],
    ids=str,
)
def test_saved_expressions_come_back_as_they_were(either_path, expr):
    writer = ExpressionWriter()
    writer.add(expr)
    back = read_expressions(writer.rows)[-1]
    assert back == expr and back.args == expr.args


def test_a_missing_name_costs_only_its_own_shortcut(changed_sympy):
    changed_sympy.delattr(sympy.core.evalf.EvalfMixin, "_to_mpmath")
    found = verified_shortcuts()
    assert not found.floats and found.construction


def test_another_choice_of_sign_is_noticed_and_followed(changed_sympy):
    usual = sympy.Add.could_extract_minus_sign
    changed_sympy.setattr(sympy.Add, "could_extract_minus_sign", lambda total: usual(-total))
    found = verified_shortcuts()
    assert found.construction and not found.leading_sign
    builder = Builder()
    assert builder.apply(sympy.cos, builder.intern(x - y)).expr.args == (y - x,)


def test_a_new_field_is_noticed(changed_sympy):
    usual = sympy.sin.__new__

    def with_field(cls, *args, **options):
        call = usual(cls, *args, **options)
        call.novelty = True
        return call

    changed_sympy.setattr(sympy.sin, "__new__", staticmethod(with_field))
    with pytest.warns(RuntimeWarning, match="slower"):
        assert not verified_shortcuts().construction
    builder = Builder()
    assert builder.apply(sympy.sin, builder.intern(x)).expr.novelty


REVERSED_SUMS = """
usual = sympy.core.add._addsort
sympy.core.add._addsort = lambda args: (usual(args), args.reverse())
"""
WITHOUT_CLASS_ORDER = """
basic = sympy.core.basic
basic._cmp_name = types.FunctionType(inspect.unwrap(basic._cmp_name).__code__, dict(vars(basic)))
del basic.ordering_of_classes
"""
FIT = """
import inspect, pickle, sys, types
import numpy as np, sympy
{change}
sympy.core.cache.clear_cache()
import symgp
from symgp.algebra.sympy_internals import verified_shortcuts
from tests.strategies import rebuilt

X = np.random.default_rng(0).uniform(1, 3, (60, 2))
y = 3 * X[:, 0] ** 2 + X[:, 0] / X[:, 1] + X[:, 1]
model = symgp.SymbolicRegressor(random_state=0).fit(X, y)
assert not verified_shortcuts().construction
found = model.sympy()
assert found == symgp.parse("3*x0**2 + x0/x1 + x1") == rebuilt(found), found
# No short formula fits this target, so many are bred.
bred = symgp.SymbolicRegressor(random_state=0, max_time=1).fit(X, np.abs(np.sin(y)))
for formula in (*model.result_.front, *bred.result_.front):
    assert rebuilt(formula.expression) == formula.expression, formula.expression
model.save(sys.argv[1])
for copy in (pickle.loads(pickle.dumps(model)), symgp.load(sys.argv[1])):
    assert copy.sympy() == found and np.allclose(copy.predict(X), y, rtol=1e-12)
"""


@pytest.mark.parametrize("change", [REVERSED_SUMS, WITHOUT_CLASS_ORDER], ids=["order", "name"])
def test_a_whole_fit_survives_a_changed_sympy(change, tmp_path):
    command = [sys.executable, "-c", FIT.format(change=change), str(tmp_path / "model.json")]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("cannot build expressions directly") == 1


def private_uses(source):
    """SymPy's private names in the source. Its hooks for printing and evaluating are public."""
    kinds = (sympy.Float, sympy.Add, sympy.Mul, sympy.Pow, sympy.Symbol, sympy.Max, sympy.And)
    names = {name for kind in kinds for name in dir(kind) if name.startswith("_")}
    names = {name for name in names if not name.endswith("_") or name == "_mpf_"}
    names |= {"_argset", "default_assumptions", "ordering_of_classes"}
    of_printers = {
        name for kind in (LatexPrinter, StrPrinter, PythonCodePrinter) for name in dir(kind)
    }
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            is_bare = node.attr == "__new__" and not hasattr(builtins, owner)
            if is_bare or (node.attr in names and owner not in ("self", "cls", "super()")):
                yield node.attr
        elif isinstance(node, ast.Constant) and node.value in names:
            yield node.value
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sympy"):
            yield from (a.name for a in node.names if a.name[0] == "_" or a.name in names)
        elif isinstance(node, ast.ClassDef) and "Printer" in "".join(map(ast.unparse, node.bases)):
            used = {part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute)}
            yield from (
                n for n in used & of_printers if n[0] == "_" and n[:3] not in ("_pr", "__i")
            )


@pytest.mark.parametrize(
    "source",
    [
        "number._prec",
        "hasattr(number, '_mpf_')",
        "Basic.__new__(head)",
        "from sympy.core.add import _addsort",
        "class Mine(LatexPrinter):\n def f(self): self._add_parens(self._print(1))",
    ],
)
def test_every_form_of_private_use_is_seen(source):
    assert len(list(private_uses(source))) == 1


def test_no_other_module_uses_a_private_name_of_sympy():
    paths = set(Path(symgp.__file__).parent.rglob("*.py")) - {Path(internals.__file__)}
    uses = {(path.name, name) for path in paths for name in private_uses(path.read_text("utf-8"))}
    assert not uses
