"""Numbers without loss: rationals, balls, samples of a function, and exact null spaces."""
