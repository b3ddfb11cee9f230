"""This package calculates without loss, in rational numbers and in balls that bound their error.

Start with `samples.py`, the test that every formula must pass. It evaluates by `balls.py`, and
`numbers.py` reads and converts the numbers. The linear algebra is in `null_space.py`, which
`polynomial_relations.py` applies to monomials.
"""
