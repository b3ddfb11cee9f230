"""What users bring: tables and workbooks, validation, labels, recorded precision and units."""
