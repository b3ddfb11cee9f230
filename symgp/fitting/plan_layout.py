"""How a plan lies in arrays.

A plan lists nodes in preorder. Each has a kind, the index just past its subtree, a parent, and a
number: its coefficient if its parent is a sum, its exponent if its parent is a product.
"""

# Kinds. Functions count up from 0, and variable j is FIRST_VARIABLE - j.
SUM, PRODUCT, ONE, FIRST_VARIABLE = -1, -2, -3, -4
# What a fit may do with a node's number.
FIXED, COEFFICIENT, EXPONENT = 0, 1, 2
# The rows of a plan's structure, and the layers of the workspace.
KIND, END, PARENT, ROLE = range(4)
OUTPUT, PARTIAL, IMPACT, SLOPE = range(4)
