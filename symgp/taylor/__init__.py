"""What a polynomial fit shows of the function behind data, and formulas found by linear algebra."""
