"""Exact mathematics: closed forms for sequences, numbers, series, functions and equations."""
