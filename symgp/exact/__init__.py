"""Exact mathematics: closed forms for sequences, numbers, series, functions and equations.

The entry points are `sequences` and `series` (built on `terms/`), `identification` (on `reals/`),
`equations` (on `differential/`), `callables`, `implicit`, `fit` and `prediction`. The other modules
serve several of them.
"""
