"""This package explains a number that is known to many digits by a closed form.

Start with `digits.py`, which says when a formula explains some digits, and then `stages.py`, which
calls the searches: `integer_relations` over a `constant_basis`, `rationals` and
`bidirectional_search`. A user's number enters by `identification.py`, and a constant from a precise
fit by `fitted_constants.py`.
"""
