"""The evolution loop, the methods that configure it, and the result."""
