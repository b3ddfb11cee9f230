"""Find the exact formula behind data."""
