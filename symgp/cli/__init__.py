"""The command line and table reading."""
