"""A compiler for the small part of Python in which the kernel is written, built on llvmlite.

It knows 64-bit numbers, contiguous arrays and tuples, and checks no index. Knowing so little, it
compiles the kernel in about a second, where a general compiler such as Numba takes fifteen.
"""
