"""Text, tables and documents for pdflatex, using only what every TeX Live has."""

import re
import shutil
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

COMPILE_SECONDS = 120
PREAMBLE = r"""\documentclass[11pt,a4paper]{article}
\usepackage[margin=25mm]{geometry}
\usepackage{amsmath,amssymb,array,booktabs,graphicx,longtable}
\allowdisplaybreaks
\setlength{\emergencystretch}{3em}"""


class Tex(str):
    """LaTeX source, which `escape` leaves alone. Any other string is plain text."""

    __slots__ = ()


def _pairs(characters: str, commands: str, form: str) -> dict[str, str]:
    """Each character's source: `form`, filled with the word at its place in `commands`."""
    return {c: form % command for c, command in zip(characters, commands.split(), strict=True)}


# Nothing here needs the text companion fonts, which a small TeX Live has only as bitmaps.
_CHARACTERS = {
    **{special: "\\" + special for special in "&%#_{}"},
    **_pairs("\\~^", "textbackslash textasciitilde textasciicircum", r"\%s{}"),
    **_pairs("<>|", "textless textgreater textbar", r"\%s{}"),
    **_pairs(
        "ßæÆœŒøØłŁ…\u2013\u2014", "ss ae AE oe OE o O l L dots textendash textemdash", r"\%s{}"
    ),
    **{"$": r"\textup{\char36}", '"': r"\texttt{\char34}", "`": "{`}"},
    **{"\u2018": "{`}", "\u2019": "'", "“": "{``}", "”": "''"},
    **_pairs(
        "αβγδεζηθικλμνξπρσςτυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma "
        "varsigma tau upsilon varphi phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma "
        "Upsilon Phi Psi Omega",
        r"\ensuremath{\%s}",
    ),
    **_pairs(
        "±\u00d7÷·⋅≤≥≠≈∞√∂∇→←∈ħℏ\u2113¬∧\u2228⊕",
        "pm times div cdot cdot le ge ne approx infty surd partial nabla to gets in hbar hbar ell "
        "neg wedge vee oplus",
        r"\ensuremath{\%s}",
    ),
    **_pairs(
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻°\u2032", r"0 1 2 3 4 5 6 7 8 9 + - \circ \prime", r"\ensuremath{{}^{%s}}"
    ),
    **_pairs("₀₁₂₃₄₅₆₇₈₉", "0 1 2 3 4 5 6 7 8 9", r"\ensuremath{{}_{%s}}"),
    "\N{MINUS SIGN}": r"\ensuremath{-}",
}
_ACCENTS = _pairs(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
    "` ' ^ ~ = u . \" r H v c",
    r"\%s",
)


def escape(text: str) -> Tex:
    r"""Any text as LaTeX that shows it. A character that pdflatex lacks shows as its code point.

    >>> print(escape("50% of a_1 in µm² & 温"))
    50\% of a\_1 in \ensuremath{\mu}m\ensuremath{{}^{2}} \& [U+6E29]
    """
    if isinstance(text, Tex):
        return text
    source = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return Tex(re.sub("-(?=-)", "-{}", source))  # or hyphens would join into a dash


def _character(character: str) -> str:
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    parts = unicodedata.normalize("NFKD", character)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    if parts != character and all(p.isascii() or p in _CHARACTERS for p in parts):
        return "".join(map(_character, parts))
    return f"[U+{ord(character):04X}]"


def math(source: str) -> Tex:
    """Source for math mode, set within a line of text."""
    return Tex(f"${source}$")


def join(*parts: str) -> Tex:
    r"""Text and source, one after the other.

    >>> print(join("5% of ", math("x^2")))
    5\% of $x^2$
    """
    return Tex("".join(map(escape, parts)))


def labelled(label: str | None) -> Tex:
    """The command that sets a label, or nothing for None."""
    if label is not None and not re.fullmatch(r"[\w:.-]+", label, re.ASCII):
        raise ValueError(f"the label {label!r} may hold only letters, digits and _ : . -")
    return Tex("" if label is None else rf"\label{{{label}}}")


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    align: str | None = None,
    caption: str | None = None,
    label: str | None = None,
    style: str = "",
    long: bool = False,
) -> Tex:
    r"""A booktabs table, which floats if it has a caption. Cells are escaped unless they are `Tex`.

    `align` is the column specification, by default the first left and the others right. `style`
    is source such as `\small`. A `long` table may run over pages, and needs the longtable package.

    >>> print(table(["Rate %", math("n")], [["a_1", "2"]]))
    \begin{tabular}{lr}
    \toprule
    Rate \% & $n$ \\
    \midrule
    a\_1 & 2 \\
    \bottomrule
    \end{tabular}
    """
    if label is not None and caption is None:
        raise ValueError("a table with a label needs a caption, which gives it its number")
    align = align or "l" + "r" * (len(header) - 1)
    head = [r"\toprule", _row(header), r"\midrule"] if header else [r"\toprule"]
    body = [*map(_row, rows), r"\bottomrule"]
    title = "" if caption is None else rf"\caption{{{escape(caption)}}}"
    title += labelled(label)
    if long:
        # A header that repeats lines up only on a second run, which a caption's number needs too.
        top = [title + r"\\", *head, r"\endfirsthead", *head, r"\endhead"] if title else head
        lines = [rf"\begin{{longtable}}{{{align}}}", *top, *body, r"\end{longtable}"]
    else:
        lines = [rf"\begin{{tabular}}{{{align}}}", *head, *body, r"\end{tabular}"]
    if title and not long:
        opening = r"\begin{table}[htbp]\centering" + style
        lines = [opening, title + r"\smallskip", *lines, r"\end{table}"]
    elif style:
        lines = ["{" + style, *lines, "}"]
    return Tex("\n".join(lines))


def _row(cells: Sequence[str]) -> str:
    row = " & ".join(map(escape, cells))
    # The line break or rule above would take a bracket or star as its own.
    guard = "{}" if row.lstrip().startswith(("[", "*", "(")) else ""
    return rf"{guard}{row} \\"


def document(title: str, body: str) -> Tex:
    """A whole article. The title is text and the body is source."""
    return Tex(
        f"{PREAMBLE}\n\\begin{{document}}\n"
        f"\\begin{{center}}\\LARGE {escape(title)}\\end{{center}}\n\n{body}\n\\end{{document}}\n"
    )


def compile_pdf(source: str | PathLike[str], output: str | PathLike[str] | None = None) -> Path:
    """Run pdflatex on a file, and return the PDF's path: `output`, or else beside the source.

    Nothing else is left behind. Raises FileNotFoundError without pdflatex, and ValueError with
    LaTeX's own message if the document does not compile.
    """
    source = Path(source).absolute()
    if not source.is_file():
        raise FileNotFoundError(f"{source} does not exist")
    if shutil.which("pdflatex") is None:
        raise FileNotFoundError(
            "pdflatex is not installed; on Debian it comes with texlive-latex-recommended"
        )
    pdf = source.with_suffix(".pdf") if output is None else Path(output)
    with tempfile.TemporaryDirectory() as folder:
        # A copy, since TeX would read characters such as % and ~ in the file's name as its own.
        copy = Path(shutil.copyfile(source, Path(folder, "document.tex")))
        if "Rerun" in _pdflatex(copy, source):
            _pdflatex(copy, source)
        shutil.copyfile(copy.with_suffix(".pdf"), pdf)
    return pdf


def _pdflatex(copy: Path, source: Path) -> str:
    """Compile the copy once, from the source's folder, and return what pdflatex printed."""
    flags = ["-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode"]
    try:
        done = subprocess.run(
            ["pdflatex", *flags, f"-output-directory={copy.parent}", copy],
            cwd=source.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=COMPILE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ValueError(f"pdflatex did not finish {source} in {COMPILE_SECONDS} s") from None
    if done.returncode or not copy.with_suffix(".pdf").exists():
        errors = re.findall(r"^(?:!|l\.\d+ ).*", done.stdout, re.MULTILINE)[:2]
        cause = " ".join(errors) or " ".join(done.stdout.splitlines()[-2:])
        raise ValueError(f"pdflatex could not compile {source}: {cause}")
    return done.stdout
