"""Enumerated expressions and standard shapes, and their screening as donors."""
