"""Every Python block in the manual runs. The blocks of one page share a namespace."""

import re
import textwrap
from pathlib import Path

import pytest

import symgp

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Padding makes a traceback show the page's own line numbers.
        padding = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(padding + textwrap.dedent(block[1]), page, "exec"), namespace)


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in symgp.__all__ if f"`{name}`" not in reference] == []


def test_links_lead_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("papers/**/README.md")]:
        for path, anchor in re.findall(
            r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            text = target.read_text("utf-8").lower() if anchor and target.exists() else ""
            titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, path, anchor))
    assert broken == []
