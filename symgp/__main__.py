"""`python -m symgp` is the `symgp` command."""

from symgp.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
