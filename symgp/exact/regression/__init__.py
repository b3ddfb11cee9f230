"""Formulas and implicit relations for rows of exact or many-digit numbers."""
