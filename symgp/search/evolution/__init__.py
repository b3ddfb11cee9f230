"""The evolution within the default search: its moves, its fitting of children and its archive."""
