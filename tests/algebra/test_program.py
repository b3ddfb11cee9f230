import pickle

import pytest
import sympy
from sympy import Function, Lambda, Symbol

from symgp.algebra.programs.program import Program

x, u, v = sympy.symbols("x u v")
f, g = Function("f"), Function("g")


def test_definitions_are_written_out_in_order():
    definitions = (("k", Lambda((), x + 1)), ("f", Lambda((u, v), u * Symbol("k") - v)))
    program = Program(definitions, (f(v, u), Symbol("k")))
    assert program.flat() == (v * (x + 1) - u, x + 1)
    assert str(program).splitlines()[:2] == ["k = x + 1", "f(u, v) = k*u - v"]
    assert pickle.loads(pickle.dumps(program)) == program
    with pytest.raises(ValueError, match="2 outputs"):
        _ = program.output


def test_flat_size_counts_the_nodes():
    definitions = (("f", Lambda((u, v), sympy.sin(u) ** u)), ("g", Lambda(u, f(f(u, x), u))))
    program = Program(definitions, (g(sympy.cos(x)),))
    assert program.flat_size() == sum(1 for _ in sympy.preorder_traversal(program.flat()[0]))


def test_an_exponential_program_prints_but_is_not_flattened():
    main = x
    for _ in range(40):
        main = f(main)
    program = Program((("f", Lambda(u, u + sympy.sin(u))),), (main,))
    assert program.flat_size() > 2**40 > len(str(program))
    with pytest.raises(ValueError, match="written out"):
        program.flat()


def test_names_stay_text_in_latex():
    program = Program((("rate_%", Lambda(u, u**2)),), (Function("rate_%")(Symbol("a&b")),))
    assert r"\mathrm{rate\_\%}{\left(\mathrm{a\&b} \right)}" in program.latex()
