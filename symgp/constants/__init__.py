"""Recognising a number, and the evidence scale."""
