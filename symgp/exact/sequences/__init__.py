"""The laws of sequences and power series, behind `guess_sequence` and `guess_series`."""
