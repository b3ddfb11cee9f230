"""What "exact" means for a fit in double precision.

An error is a mean squared residual over the target's variance, so a fit to d digits has an error
of about 10**(-2*d). This is the one definition that searches go by. The evidence of a result asks
for more: `inference.appraisal` also holds each row to 12 digits of the numbers that make it up.
"""

# Doubles have 16 digits, and evaluating an ordinary formula can lose several of them.
EXACT_DIGITS = 11
# Polishing the constants of a formula that has the right form gains about this many digits.
_POLISHING_DIGITS = 2

EXACT_ERROR = 10.0 ** (-2 * EXACT_DIGITS)
# A formula that comes this close without polishing is worth polishing, to see if it is exact.
NEARLY_EXACT_ERROR = 10.0 ** (-2 * (EXACT_DIGITS - _POLISHING_DIGITS))
# Polishing stops here, since differences between lower errors are only rounding.
ROUNDING_ERROR = 10.0 ** (-2 * (EXACT_DIGITS + _POLISHING_DIGITS))
