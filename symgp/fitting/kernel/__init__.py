"""The compiled kernel, which fits and prunes the numbers of every candidate in a search.

It is built for speed: it solves normal equations, and has its own elementary functions. It is
written in the part of Python that `compiler` translates: loops over numbers and arrays, with no
allocation and no negative index. `fitting.fitter` is its only caller.
"""
