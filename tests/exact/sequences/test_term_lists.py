import io
import itertools
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import fmpq

from symgp.exact.sequences.laws import Terms
from symgp.exact.sequences.term_lists import read_terms, read_text

SIGNED = Terms([fmpq(1), fmpq(-3), fmpq(5, 2)], 0)


@pytest.mark.parametrize(
    "source",
    [
        [1, -3, Fraction(5, 2)],
        (np.int64(1), sympy.Integer(-3), sympy.Rational(5, 2)),
        iter([1.0, " -3", Decimal("2.5")]),
        "1, -3, 5/2",
        "[1; \N{MINUS SIGN}3; 5 / 2, ...]",
        "{+1 -3 2.5}",
        "a(n)\n1\n-3\n\n5/2\n",
    ],
)
def test_terms_in_any_spelling(source):
    assert read_terms(source) == SIGNED


@pytest.mark.parametrize(
    "content",
    [
        b"2 4\n3 9\n4 16",
        b"\xef\xbb\xbf# A000290\r\n\r\n2 4\r\n 3\t9  # nine\r\n4 16\r\n\r\n",
        b"# by Andr\xe9\r2 4\r3 9\r4 16\r",
        b'Squares\n"n","a(n)"\n2,4\n3,9\n,\n4,16\n',
    ],
)
def test_b_files_as_they_are_saved(content, tmp_path):
    (path := tmp_path / "b.txt").write_bytes(content)
    assert read_terms(path) == Terms([4, 9, 16], 2)
    assert read_terms(path, start=0).start == 0


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("1 1\n2 4\n4 16", ValueError, "line 3 has the index 4 in place of 3"),
        ("1 1\n2 4\n3 9 27\n4 16", ValueError, "line 3 should hold an index and a term"),
        ("1, 2, x", ValueError, "term 2 is 'x'"),
        ("1, 32, 1,024, 32,768", ValueError, "comma before 024"),
        ("1; 1,5; 2,25", ValueError, "comma before 5"),
        ("A000108: 1, 1, 2,\n5, 14, 42", ValueError, "term 0 is 'A000108:'"),
        ("1, 1/0", ValueError, "term 1 is '1/0'"),
        ("# nothing\n", ValueError, "no terms"),
        ([1, 0.1], TypeError, "term 1 is 0.1, which is not exact"),
        ([1, sympy.pi], TypeError, "not exact"),
        ({1, 2}, TypeError, "must be a list"),
        (itertools.count(), ValueError, "limit of 200,000 terms"),
        (["9" * 1_000_001], ValueError, "limit of 1,000,000 digits"),
        ("10000000 1\n10000001 2", ValueError, "first index"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_terms_are_refused_with_the_cause(source, error, message):
    with pytest.raises(error, match=message):
        read_terms(source)


def test_utf_16_is_refused_by_name():
    with pytest.raises(ValueError, match="UTF-8"):
        read_text(io.BytesIO("1 1\n2 4".encode("utf-16")))
