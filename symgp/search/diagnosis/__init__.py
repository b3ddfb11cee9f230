"""Tests of a finished formula: its residuals, its errors on unused rows, and its exactness."""
