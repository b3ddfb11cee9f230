"""Special functions: those that SymPy and SciPy share, their names and their derivatives."""
