"""The saved form of a run: versioned JSON that holds data and never code."""
