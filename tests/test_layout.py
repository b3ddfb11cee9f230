"""A package imports only from itself and from those before it."""

import ast
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import symgp

ROOT = Path(symgp.__file__).parent
LAYERS = [
    "process",
    *("algebra", "constants", "semantics", "inputs", "fitting", "inference", "bank", "taylor"),
    *("operators", "gep", "engine", "search", "methods", "learners", "exact", "saving"),
    *("report", "estimators", "experiments", "cli", "testing"),
]


def imported_packages(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            paths = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            paths = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        for path in paths:
            if path.startswith("symgp."):
                name = path.split(".")[1]
                yield symgp._MODULE_OF.get(name, name).split(".")[0]


def test_every_form_of_import_is_seen():
    source = "import symgp.cli.main\nfrom symgp import parse\ndef f():\n from ..search import run"
    assert list(imported_packages(source, "symgp.taylor")) == ["cli", "algebra", "search"]


@pytest.mark.parametrize("package", sorted(p.parent.name for p in ROOT.glob("*/__init__.py")))
def test_imports_point_upwards(package):
    allowed = set(LAYERS[: LAYERS.index(package) + 1])
    for path in (ROOT / package).rglob("*.py"):
        parent = ".".join(path.parent.relative_to(ROOT.parent).parts)
        assert set(imported_packages(path.read_text("utf-8"), parent)) <= allowed, path


def test_every_package_has_its_place():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(LAYERS)


def test_no_folder_but_the_operators_has_outgrown_one_job():
    sizes = Counter(path.parent.relative_to(ROOT).as_posix() for path in ROOT.rglob("*.py"))
    assert {folder for folder, size in sizes.items() if size > 24} <= {"operators"}


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in ROOT.rglob("*.py"))
    classes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    names = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("name", symgp.__all__)
def test_public_names_load(name):
    assert getattr(symgp, name).__name__ == name


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("symgp.cli.main", {"numpy", "sympy", "rich"}), ("symgp.cli.fitting", {"sklearn", "pandas"})],
)
def test_the_command_line_imports_only_what_it_needs(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not unwanted & set(loaded)
