"""Judging formulas: noise models, the description length and uncertainty."""
