"""Rewriting: the simplifier, its sets of rules, and the measure of readability that it lowers."""
