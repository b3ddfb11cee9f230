"""One module for each subcommand. None imports at its top what `--help` does not need."""
