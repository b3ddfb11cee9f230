"""This package finds formulas and implicit relations for rows of exact or many-digit numbers.

Start with `fit.py`, which runs a fit on the table that `rows.py` reads. Its `row_solver.py` first
tries the linear algebra of `row_formulas.py`. Failing that, the default search finds `shapes` in
doubles, and `refitting.py` solves for their constants at full precision. `prediction.py` evaluates
the answer without loss.

`implicit.py` seeks a relation f(x, y, ...) = 0 by the same means, and by `vanishing_sums.py`.
"""
