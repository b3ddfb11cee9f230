"""This package guesses the law of a sequence or of a power series from its first terms.

Start with `laws.py`, which defines terms, laws and guesses, and then `guess_sequence.py`. A guess
takes three steps, which `term_conjecture.py` runs:

First, `stages.py` calls the guessers in order of cost. Those in `recurrences`, `nonlinear`,
`algebraic` and `generating_functions` use linear algebra. Those in `formula_search` and
`function_search` look through a `product_bank`. `transforms` applies any of them to differences,
ratios and the like.

Second, `verification.py` accepts a guess if the `information` in the terms that it predicts rules
out chance.

Third, `rewriting.py` writes the law in as many ways as it can. `guess_series.py` takes the same
steps, in the order that `summation.py` gives.
"""
