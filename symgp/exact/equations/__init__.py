"""Reading, integrating and proving the problems of `solve_ivp` and `antiderivative`."""
