"""Where the benchmark scripts put their tables."""

from collections.abc import Sequence
from pathlib import Path

from symgp.experiments.tables import MISSING, ResultsTable

RESULTS = Path(__file__).resolve().parent / "results"


def share(passes: Sequence[bool]) -> str:
    """A cell that says how many of `passes` are true."""
    return f"{sum(passes)}/{len(passes)} ({sum(passes) / len(passes):.1%})" if passes else MISSING


def publish(folder: Path, tables: list[ResultsTable]) -> None:
    """Print tables, save them in `folder`, and rebuild the summary of it and its siblings."""
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, render in (("md", ResultsTable.markdown), ("tex", ResultsTable.latex)):
        text = "".join(render(table) + "\n\n" for table in tables)
        (folder / f"table.{suffix}").write_text(text, encoding="utf-8")
        parts = sorted(folder.parent.glob(f"*/table.{suffix}"))
        (folder.parent / f"summary.{suffix}").write_bytes(b"".join(map(Path.read_bytes, parts)))
    for table in tables:
        print(table.markdown(), end="\n\n")
