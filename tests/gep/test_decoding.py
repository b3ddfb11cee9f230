import math
import operator
from collections import deque
from dataclasses import replace
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from symgp import GEPOptions
from symgp.gep.chromosome import random_chromosome
from symgp.gep.decoding import Decoder
from symgp.gep.notation import from_karva, to_karva
from symgp.semantics.values import evaluate
from tests.gep.chromosomes import MIXED, RATIONAL, couples, generators, language_of

a, b, c, d = sympy.symbols("a:d")
MEANINGS = {
    **{"+": (2, operator.add), "-": (2, operator.sub), "*": (2, operator.mul)},
    **{"/": (2, operator.truediv), "sin": (1, math.sin), "cos": (1, math.cos)},
    "f4": (3, lambda u, v, w: u * math.cos(v) - w),
}


def grow(words, terminal):
    """A gene's value, from a tree grown level by level, and how many words that took."""
    nodes = [[word] for word in words]
    unread, waiting = deque(nodes[1:]), deque(nodes[:1])
    while waiting:
        node = waiting.popleft()
        if node[0] in MEANINGS:
            node.extend(unread.popleft() for _ in range(MEANINGS[node[0]][0]))
            waiting.extend(node[1:])
        else:
            node[0] = terminal(node[0])

    def value(node):
        return MEANINGS[node[0]][1](*map(value, node[1:])) if node[1:] else node[0]()

    return (lambda: value(nodes[0])), len(nodes) - len(unread)


def interpret(chromosome, language, point):
    """A function for each output, read from the chromosome's text without the decoder."""
    layout = chromosome.layout
    lines = [line.split() for line in to_karva(chromosome, language).splitlines()]
    length = layout.head * max(layout.arities) + 1

    def gene(words, array):
        dc = iter(words[length:])

        def terminal(word):
            number = Fraction(array[int(next(dc))]) if word == "?" else point[word]
            return lambda: number

        return grow(words[:length], terminal)[0]

    genes = list(map(gene, lines, chromosome.constants))
    if layout.cells:
        return [grow(words, lambda word: genes[int(word)])[0] for words in lines[layout.genes :]]
    if layout.genes == 1:
        return genes
    link = getattr(operator, language.primitives[layout.linking].name.replace("div", "truediv"))
    return [lambda: reduce(link, (gene() for gene in genes))]


def expressions(chromosome, language):
    return [node.expr for node in Decoder(language).decode(chromosome)]


@given(couples([RATIONAL]))
def test_rational_decoding_agrees_with_an_interpreter(couple):
    language, *chromosomes = couple
    point = {"a": Fraction(17, 7), "b": Fraction(-13, 11), "c": Fraction(5, 19)}
    exact = {sympy.Symbol(name): sympy.Rational(value) for name, value in point.items()}
    decoder = Decoder(language)  # Shared, so that what it remembers is tested too.
    for chromosome in chromosomes:
        outputs = interpret(chromosome, language, point)
        for node, output in zip(decoder.decode(chromosome), outputs, strict=True):
            try:
                expected = output()
            except ZeroDivisionError:
                assert node.expr is sympy.nan
            else:
                assert node.expr.xreplace(exact) == sympy.Rational(expected)


@given(couples([MIXED]))
def test_functions_of_one_to_three_arguments_agree_with_an_interpreter(couple):
    language, chromosome, _ = couple
    point = {"a": 0.7, "b": -1.3, "c": 0.4}
    columns = np.array([*point.values()])[:, None]
    outputs = interpret(chromosome, language, point)
    flat = expressions(chromosome, language)
    written_out = Decoder(language).program(chromosome, flat).flat()
    for output, *forms in zip(outputs, flat, written_out, strict=True):
        for form in forms:
            assert evaluate(form, "abc", columns)[0] == pytest.approx(float(output()), abs=1e-9)


@given(couples())
def test_what_does_not_code_does_not_matter(couple):
    language, chromosome, other = couple
    layout, symbols = chromosome.layout, list(other.symbols)
    arrays = [list(array) for array in other.constants]
    lines = [line.split() for line in to_karva(chromosome, language).splitlines()]
    for gene, (start, words) in enumerate(zip(layout.bounds, lines, strict=False)):
        coding = grow(words, str)[1]
        dc = start + layout.head * max(layout.arities) + 1
        read_in_dc = range(dc, dc + words[:coding].count("?"))
        for position in (*range(start, start + coding), *read_in_dc):
            symbols[position] = chromosome.symbols[position]
        for position in read_in_dc:
            arrays[gene][symbols[position]] = chromosome.constants[gene][symbols[position]]
    changed = replace(chromosome, symbols=tuple(symbols), constants=tuple(map(tuple, arrays)))
    assert not changed.faults()
    assert expressions(changed, language) == expressions(chromosome, language)


@given(couples())
def test_karva_text_is_read_back(couple):
    language, chromosome, _ = couple
    text = to_karva(chromosome, language)
    assert from_karva(text, chromosome.layout, language, chromosome.constants) == chromosome


def test_placeholders_take_constants_in_reading_order():
    language = language_of(["-", "/"])
    layout = GEPOptions(genes=1, head=2, constants=3, constant_range=(0, 9)).layout(language)
    decoder = Decoder(language)
    for array, expected in [((3, 5, 7), a / 3 - 7), ((2, 5, 9), a / 2 - 9)]:
        chromosome = from_karva("- / ? a ?  2 0 1", layout, language, [array])
        assert decoder.decode(chromosome)[0].expr == expected


def test_a_program_names_the_genes_that_it_calls():
    language = language_of(["+", "*"], "a ADF0")
    options = GEPOptions(genes=4, head=1, cells=2, cell_head=2, constants=0)
    text = "+ a ADF0  * a a  a a a  + a ADF0   * * 2 0 3   1 0 0 0 0"
    chromosome = from_karva(text, options.layout(language), language)
    first, second = expressions(chromosome, language)
    program = Decoder(language).program(chromosome, [first])
    assert program.text() == "ADFF0 = ADF0 + a\nmain = ADFF0**2*a"
    assert program.flat() == (first,)
    assert Decoder(language).program(chromosome, [second]).text() == "ADFF1 = a**2\nmain = ADFF1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("+ a", "needs 3 symbols"), ("+ a z", "'z' at position 2"), ("+ + a", "position 1")],
)
def test_bad_karva_is_refused(text, cause):
    language = language_of(["+"])
    with pytest.raises(ValueError, match=cause):
        from_karva(text, GEPOptions(genes=1, head=1, constants=0).layout(language), language)


@given(st.integers(1, 400), generators)
def test_founders_start_with_functions_however_many_the_variables(variables, rng):
    layout = GEPOptions(cells=2).layout(language_of(["+", "sin"], f"x:{variables}"))
    founder = random_chromosome(layout, rng)
    assert not founder.faults()
    assert all(founder.symbols[start] < 2 for start in layout.bounds[:-1])
