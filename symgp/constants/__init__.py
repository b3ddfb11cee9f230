"""Recognising a double as an exact number, and the scale on which evidence is stated."""
