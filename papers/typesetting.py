"""What the IAC and Taylor GP papers share: their command line, their verdicts' wording, the PDF."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from string import Template

from symgp.experiments.standings import Comparison, Measure
from symgp.experiments.tables import ResultsTable
from symgp.experiments.trial import Trial
from symgp.report import tex


class Text(Template):
    """A paper's prose, with gaps marked by @, since LaTeX has its own use for $."""

    delimiter = "@"


def main(folder: Path, title: str, run: Callable, write: Callable, argv: Sequence[str] | None):
    """`run(options)` stores the results, and `write(options)` fills the gaps of text.tex."""
    parser = argparse.ArgumentParser(f"python -m papers.{folder.name}", description=title)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--data", type=Path, help="the benchmark files: run what is not stored yet")
    mode.add_argument("--stored", action="store_true", help="run nothing; typeset what is stored")
    mode.add_argument("--quick", action="store_true", help="a tiny run that needs no data")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes; -1 for all cores")
    parser.add_argument("--output", type=Path, help="the folder for the results and the PDF")
    options = parser.parse_args(argv)
    options.output = options.output or (folder / "quick" if options.quick else folder)
    options.results = options.output / "results"
    try:
        if not options.stored:
            run(options)
        gaps = {name: tex.escape(text) for name, text in write(options).items()}
        body = Text((folder / "text.tex").read_text(encoding="utf-8")).substitute(gaps)
        source = options.output / "paper.tex"
        source.write_text(tex.document(title, body), encoding="utf-8")
        print(tex.compile_pdf(source))
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The same command resumes.\n")


def show(trial: Trial) -> None:
    outcome = trial.failure or trial.test
    print(trial.seed, trial.problem, trial.method, trial.cpu_seconds, outcome, file=sys.stderr)


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def caveat(quick: bool, result: Comparison, planned: int) -> tex.Tex:
    """A warning at the top of a paper whose figures are not the final ones."""
    notes = ["This is the quick mode, whose runs are too few to show anything."] if quick else []
    if len(result.trials) < planned:
        notes.append(f"Incomplete: {len(result.trials):,} of {planned:,} runs are in.")
    if failed := sum(trial.failure is not None for trial in result.trials):
        notes.append(f"Runs that raised an error, and count as the worst result: {failed}.")
    return tex.Tex(rf"\textbf{{{' '.join(notes)}}}" if notes else "")


def wide(table: ResultsTable) -> tex.Tex:
    """The table in LaTeX, scaled to the width of the text."""
    return tex.Tex(
        rf"\begin{{table}}[htbp]\centering\caption{{{tex.escape(table.title)}}}\smallskip"
        "\n\\setlength{\\tabcolsep}{3pt}\\resizebox{\\textwidth}{!}{%\n"
        f"{tex.table(table.header, table.rows)}}}\n\\end{{table}}"
    )


def signs(result: Comparison, measure: Measure) -> dict[str, int]:
    """1 for each method that the first is significantly ahead of across problems, -1 if behind."""
    return {contrast.method: -contrast.sign for contrast in result.overall(measure)}


def standing(result: Comparison, measure: Measure) -> str:
    """Where the first method stands across the problems, as the rest of a sentence."""
    found = signs(result, measure)
    phrases = {1: "significantly ahead of", -1: "significantly behind", 0: "not told apart from"}
    parts = [
        f"{phrase} {listed(names)}"
        for sign, phrase in phrases.items()
        if (names := [name for name in found if found[name] == sign])
    ]
    return "; ".join(parts) or "compared with nothing"
