"""The compiled kernel, which fits and prunes the numbers of every candidate in a search.

It is built for speed: it solves normal equations, and has its own elementary functions. Numba
compiles it once after installing. `fitting.fitter` is its only caller.
"""
