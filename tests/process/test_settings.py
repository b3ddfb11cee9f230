"""Only `symgp.process` touches what belongs to the whole process."""

import ast
import re
from pathlib import Path

import pytest

import symgp

ROOT = Path(symgp.__file__).parent
CALLED = re.compile(
    r"(.*\.)?(workprec|workdps|extraprec|extradps|catch_warnings|simplefilter|filterwarnings"
    r"|set_int_max_str_digits|setrecursionlimit|seterr|set_printoptions|printoptions|setcontext"
    r"|threadpool_limits|ThreadpoolController|rc_context|switch_backend|basicConfig|setlocale"
    r"|register_pickle_by_value|set_application_registry|rcParams\.update)"
    r"|gc\.(enable|disable|freeze|set_threshold)|signal\.signal|matplotlib\.(use|rc)"
    r"|os\.(chdir|putenv|environ\.(update|pop|setdefault|clear))|(np\.)?random\.seed"
    # Its stack level would have to count the frames of `thread_safe`.
    r"|warnings\.warn"
)
ASSIGNED = re.compile(r"(.*\.)?(mp|ctx|config|getcontext\(\))\.\w+|(.*\.)?(environ|rcParams)\[.*")
# These run in a process of their own.
EXEMPT = ("process/", "cli/main.py", "engine/child_server.py", "engine/clean_process.py")


def touched(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and CALLED.fullmatch(ast.unparse(node.func)):
            yield ast.unparse(node.func)
        is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
        if is_stored and ASSIGNED.fullmatch(ast.unparse(node)):
            yield ast.unparse(node)


@pytest.mark.parametrize(
    "source",
    ["with mpmath.workdps(5): pass", "a, flint.ctx.cap = 1, 2", "mp.prec += 1", "gc.disable()"],
)
def test_a_change_is_seen(source):
    assert list(touched(source))


def test_no_other_module_changes_a_setting():
    paths = {path.relative_to(ROOT).as_posix(): path for path in ROOT.rglob("*.py")}
    found = [
        (name, change)
        for name, path in paths.items()
        if not name.startswith(EXEMPT)
        for change in touched(path.read_text("utf-8"))
    ]
    assert found == []
