"""Programs: expressions with named definitions, truth values and types."""
