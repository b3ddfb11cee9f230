"""What an expression does on rows: the dataset, values, impact, desired outputs and poles."""
