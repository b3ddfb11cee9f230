"""The rules by which `simplification` rewrites an expression, and the measure that it lowers."""
