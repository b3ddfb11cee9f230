"""The parts of the table reader: containers, lines, cells and rows."""
