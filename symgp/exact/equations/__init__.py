"""This package finds closed forms for functions that an equation, an integral or a program defines.

For `solve_ivp` and `antiderivative`, start with `solving.py`. `problems.py` reads the problem, and
`trajectory.py` solves it numerically, so that formulas can be guessed. `proof.py` then proves one,
on the interval that `regularity.py` finds.

For `closed_form`, start with `callables.py`. It samples the function by `sampling.py`, and
`quadrature.py` makes such a function from the text of an integral or a sum.
"""
