"""The default search: its stages, schedule, moves and stopping, and making constants exact."""
