"""The scikit-learn estimators, which check their input and hand the work to a search."""
