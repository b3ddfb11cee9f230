"""Primitives, canonical construction, parsing, printing and exact reasoning on expressions."""
