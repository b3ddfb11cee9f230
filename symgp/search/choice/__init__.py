"""The parts of the conclusion: ranking the finalists, showing them, the rivals and the front."""
