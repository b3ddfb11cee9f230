"""The last stage of a search: exact constants where the data supports them, in a readable form."""

from symgp.search.exactness.finishing import make_exact, shorten

__all__ = ["make_exact", "shorten"]
