"""What all searches share: the loop, the driver, the budget, workers and the result."""
