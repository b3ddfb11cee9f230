"""The published methods and `evolve`, each a configuration of the engine, and their settings."""
