import numpy as np
import pytest
import sympy

from symgp.algebra.language import Limits
from symgp.algebra.meter import Meter
from symgp.algebra.primitives import resolve_primitives
from symgp.semantics.safe_language import SafeLanguage

x, y = sympy.symbols("x y")
RANGES = np.array([[1.0, 9.0], [0.0, 1.0]])


@pytest.mark.parametrize(
    ("expr", "is_safe", "is_offered"),
    [
        (y * sympy.log(x), True, True),
        (x + 1 / (x - 10), False, True),
        (sympy.sqrt(y), False, True),
        (sympy.sin(x), True, False),
    ],
)
def test_the_unguarded_language_drops_the_proofs_and_nothing_else(expr, is_safe, is_offered):
    primitives = resolve_primitives(["+", "*", "/", "sqrt", "log"])
    language = SafeLanguage([x, y], primitives, Limits(), RANGES)
    node, unguarded = language.builder.intern(expr), language.unguarded()
    assert unguarded.builder is language.builder
    assert unguarded.allows(node) == is_offered
    assert language.allows(node) == (is_safe and is_offered)


def test_a_proof_is_counted_once_and_a_polynomial_needs_none():
    sizes = []

    class Recorder(Meter):
        def count(self, event, items=0, values=0):
            sizes.append(items)

    language = SafeLanguage([x, y], resolve_primitives(), Limits(), RANGES, Recorder())
    for expr in (x * y + x, sympy.log(x), y + sympy.log(x)):
        assert language.is_safe(language.builder.intern(expr))
    assert sizes == [2]
