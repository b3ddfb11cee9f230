"""The stages for formulas that are too large or too rough to be bred whole."""
