"""The kernel, which fits and prunes the numbers of every candidate in a search.

It is built for speed: it solves normal equations, and has its own elementary functions. Its source
runs as it stands until compiling it with Numba pays, and gives the same bits either way. So it
keeps to operations that IEEE 754 defines exactly, and to routines of BLAS and the C library that
both ways share. `fitting.fitter` is its only caller.
"""
