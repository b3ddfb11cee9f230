"""This package finds closed forms by exact mathematics, where doubles would lose the answer.

Every method here proposes formulas, tests them without rounding on data that did not shape them,
and returns a `conjecture.Conjecture` or nothing; only the regression returns the engine's result.
`sequences` and `numbers` stand alone, on linear algebra and tables. `regression` and `equations`
also ask the default search for a formula's shape, and then solve for its constants. All four
calculate with `arithmetic`, within `budgets.py`.

Start with `conjecture.py`, and then with the sub-package that you need.
"""
