"""Initialisation, selection and variation: pure functions of parents and a generator."""
