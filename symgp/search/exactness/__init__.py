"""The last stage of a search: exact constants where the data supports them, in a readable form."""

from symgp.search.exactness.finishing import make_exact, make_exact_in_form, shorten

__all__ = ["make_exact", "make_exact_in_form", "shorten"]
