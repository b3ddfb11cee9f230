"""Running methods over problems and seeds, and judging what they find."""
