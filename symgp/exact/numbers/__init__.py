"""The explanations of a number that is known by its digits, behind `identify`."""
