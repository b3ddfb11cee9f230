"""`python -m symgp` is the `symgp` command."""

from symgp.cli.main import run

if __name__ == "__main__":
    raise SystemExit(run())
