"""Fitting the constants of a formula.

`fitter` runs the compiled `kernel` on a `plan`, which is the fast way, for a search's candidates.
`least_squares` is the accurate way, for results and for a user's own formula, whose `parameters`
may need `starts`. `sparse` chooses the terms of a linear fit.
"""
