"""Prior knowledge: what a user declares, and how a search keeps to it."""
