"""Fitting constants: the compiled kernel, starting values and sparse linear selection."""
