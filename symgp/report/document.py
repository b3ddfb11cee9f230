"""A whole report, written beside its figures without replacing anyone else's files."""

from __future__ import annotations

import hashlib
import io
import re
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from symgp.inputs.validation import listed
from symgp.methods.record import Run
from symgp.process.settings import plot_setting
from symgp.report import tex
from symgp.report.data_plots import has_one_variable
from symgp.report.equations import Typesetter
from symgp.report.plots import plot
from symgp.report.sections import sections

_LINE_EMS = 40.0
_LARGEST_TREE = 60  # The nodes of a larger one could not be read on a page.
_MOST_IN_TITLE = 4
_TRUE_TYPE = 42
_CREATOR = "symgp report"
_STAMP = "% Written by symgp, which replaces this file only while it is unedited: {}\n"
_STYLE = rf"""\ifdefined\pdfinfo\pdfinfo{{/Creator ({_CREATOR})}}\fi
\setlength{{\parindent}}{{0pt}}\setlength{{\parskip}}{{6pt}}
\setlength{{\LTpre}}{{10pt}}\setlength{{\LTpost}}{{4pt}}\setcounter{{LTchunksize}}{{500}}
\raggedbottom"""


def write_report(
    runs: Sequence[Run],
    path: str | PathLike[str],
    *,
    title: str | None = None,
    symbols: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write a report with a part for each run, and return the files, the document first.

    A path that ends in .tex gets the source, with figures beside it. One that ends in .pdf gets
    just the compiled document. Without `overwrite`, only an earlier report's files are replaced,
    and its source only if nobody has edited it.
    """
    path = Path(path)
    if path.suffix.lower() not in (".tex", ".pdf"):
        raise ValueError(f"a report's name must end in .tex or .pdf, but is {path.name!r}")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent}")
    if not overwrite:
        _refuse_to_replace(path)
    stem = _safe(path.stem)
    source, figures = _contents(runs, stem, title, symbols or {})
    if path.suffix.lower() == ".pdf":
        with tempfile.TemporaryDirectory() as folder:
            _write(Path(folder), {**figures, "report.tex": source})
            return [tex.compile_pdf(Path(folder, "report.tex"), path)]
    beside = [path.with_name(name) for name in figures]
    if not overwrite:
        for figure in beside:
            _refuse_to_replace(figure)
    _write(path.parent, {**figures, path.name: source})
    return [path, *beside]


def _contents(
    runs: Sequence[Run], stem: str, title: str | None, symbols: Mapping[str, str]
) -> tuple[bytes, dict[str, bytes]]:
    """The source, and each figure by its file's name."""
    targets, several = [run.target for run in runs], len(runs) > 1
    body = [_STYLE]
    figures: dict[str, bytes] = {}
    for place, run in enumerate(runs, 1):
        others = set(targets) - {run.target, *run.names}
        own = {name: symbol for name, symbol in symbols.items() if name not in others}
        setter = Typesetter(run, own, _LINE_EMS)
        kinds = _figure_kinds(run)
        prefix = f"{stem}-{place}" if several else stem
        files = {kind: f"{prefix}-{kind}.pdf" for kind in kinds}
        figures |= {file: _drawn(run, kind) for kind, file in files.items()}
        if several:
            new_page = r"\clearpage" if place > 1 else ""
            body.append(rf"{new_page}\section{{{tex.escape(run.target)}}}")
        level = "subsection" if several else "section"
        for heading, paragraphs in sections(setter, files):
            body += [rf"\{level}{{{heading}}}", *paragraphs]
    if title is None:
        are_few = len(targets) <= _MOST_IN_TITLE
        names = ", ".join(targets) if are_few else listed(targets, _MOST_IN_TITLE)
        title = f"Formulas for {names}" if several else f"A formula for {names}"
    source = tex.document(title, "\n\n".join(body))
    return (_stamp(source) + source).encode(), figures


def _figure_kinds(run: Run) -> list[str]:
    """The plots of a run's report, without any that would be empty for lack of rows."""
    result, has_rows = run.result, run.sample is not None
    rivals = [rival.expression for rival in result.rivals]
    is_shown = {
        "summary": has_rows or result.form is None or has_one_variable(run, [run.formula()]),
        "tree": has_rows and 1 < result.best.size <= _LARGEST_TREE,
        "rivals": len(rivals) > 1 and (has_rows or has_one_variable(run, rivals)),
    }
    return [kind for kind in is_shown if is_shown[kind]]


def _drawn(run: Run, kind: str) -> bytes:
    """One plot of the run, as the content of a PDF file."""
    file = io.BytesIO()
    # Journals refuse the Type 3 fonts that matplotlib embeds by default.
    with plot_setting("pdf.fonttype", _TRUE_TYPE):
        metadata = {"Creator": _CREATOR, "CreationDate": None}
        plot(run, kind).savefig(file, format="pdf", metadata=metadata)
    return file.getvalue()


def _digest(content: str) -> str:
    return hashlib.sha256(content.encode(errors="replace")).hexdigest()


def _stamp(source: str) -> str:
    """The first line of a report, by whose digest an edit to the rest is noticed."""
    return _STAMP.format(_digest(source)[:12])


def _safe(stem: str) -> str:
    """A start for the figures' names that TeX can read, and that no other report shares."""
    safe = re.sub("[^A-Za-z0-9_-]+", "-", stem).strip("-")
    return safe if safe == stem else f"{safe or 'report'}-{_digest(stem)[:6]}"


def _refuse_to_replace(path: Path) -> None:
    """Raise an error if the file exists, unless it belongs to an unedited report."""
    if not path.exists():
        return
    if path.suffix.lower() == ".pdf":
        is_ours = f"/Creator ({_CREATOR})".encode() in path.read_bytes()
    else:
        first, _, source = path.read_text("utf-8", errors="replace").partition("\n")
        is_ours = first + "\n" == _stamp(source)
    if not is_ours:
        raise FileExistsError(
            f"{path} exists, and is not part of an unedited report; "
            "choose another name, or replace it with --overwrite (overwrite=True)"
        )


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)
