"""Each module here is a subcommand, which its `register` adds to the parser.

None imports at its top what `--help` does not need.
"""
