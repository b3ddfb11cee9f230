"""Classification and feature construction, by weighted sums of evolved terms."""
