import os
import subprocess
import sys

import numpy as np
import pytest

from symgp.experiments.fingerprint import fingerprint
from symgp.experiments.grid import repeat
from symgp.experiments.store import append_line, read_lines

CODE = """
import dataclasses, functools
import numpy as np
RATE = 0.5

@functools.cache
def helper(x):
    return x + 1 if x < 2 else helper(x - 1)

@dataclasses.dataclass(frozen=True)
class Operator:
    tries: int = 3
    def __call__(self, x, kinds={"a", "b", "c"}):
        return [np.sin(helper(v)) * RATE for v in x]

operator = Operator()
"""


def defined(code):
    namespace = {"__name__": "__main__"}
    exec(code, namespace)
    return namespace["operator"]


def draw(seed, scale):
    return {"value": scale * np.random.default_rng(seed).random(), "pair": (1, np.int64(2))}


@pytest.mark.parametrize(
    ("old", "new"),
    [("0.5", "0.6"), ("x + 1", "x + 2"), ("= 3", "= 4"), ("np.sin", "np.cos"), ('"c"', '"d"')],
)
def test_a_change_to_anything_that_code_uses_changes_its_fingerprint(old, new):
    assert fingerprint(defined(CODE.replace(old, new))) != fingerprint(defined(CODE))


def test_moving_code_or_starting_another_process_keeps_its_fingerprint():
    expected = fingerprint(defined(CODE))
    assert fingerprint(defined("# A comment.\nunused = 1\n" + CODE)) == expected
    script = f"{CODE}\nfrom {fingerprint.__module__} import fingerprint as f\nprint(f(operator))"
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == expected


def test_long_arrays_count_in_full():
    first = np.zeros(10_000)
    second = first.copy()
    second[5000] = 1e-300
    assert fingerprint(first) == fingerprint(first.copy()) != fingerprint(second)


def test_only_missing_or_changed_points_are_run(tmp_path):
    def newly_run(function, grid, **options):
        fresh = []
        records = repeat(function, grid, store=tmp_path / "runs", on_record=fresh.append, **options)
        return records, [(record["seed"], record["scale"]) for record in fresh]

    grid = {"seed": np.arange(2), "scale": {"small": 1, "large": 10}}
    first, fresh = newly_run(draw, grid)
    assert fresh == [(0, "small"), (0, "large"), (1, "small"), (1, "large")]
    assert first[1]["value"] == 10 * first[0]["value"]
    assert newly_run(draw, grid) == (first, [])
    changed = {"seed": [1, 2], "scale": {"small": 1, "large": 20}}
    assert newly_run(draw, changed)[1] == [(1, "large"), (2, "small"), (2, "large")]
    assert len(newly_run(draw, grid, redo=True)[1]) == 4
    assert len(newly_run(lambda seed, scale: {}, grid)[1]) == 4


def test_an_error_keeps_the_finished_runs(tmp_path):
    with pytest.raises(ZeroDivisionError):
        repeat(lambda n: {"inverse": 1 / n}, {"n": [2, 1, 0]}, store=tmp_path / "runs")
    assert [record["inverse"] for record in read_lines(tmp_path / "runs")] == [0.5, 1]


@pytest.mark.parametrize("text", ["x,y\n1,2\n", "my only note", "1\n2\n"])
def test_another_file_is_never_taken_for_a_store(tmp_path, text):
    (path := tmp_path / "data.csv").write_text(text)
    with pytest.raises(ValueError, match="not a file of stored runs"):
        repeat(draw, {"seed": [0], "scale": [1]}, store=path)
    assert path.read_text() == text


@pytest.mark.parametrize(("last", "kept"), [('{"a": 2}', [1, 2, 3]), ('{"a', [1, 3])])
def test_only_a_broken_last_line_is_dropped(tmp_path, last, kept):
    (path := tmp_path / "runs").write_text('{"a": 1}\n' + last)
    append_line(path, {"a": 3})
    assert [record["a"] for record in read_lines(path)] == kept


@pytest.mark.parametrize(
    ("function", "axis", "message"),
    [
        (lambda n: 1, [1], "must return a dict"),
        (lambda n: {"n": 5}, [1], "name of an argument"),
        (lambda n: {"a": object()}, [1], "cannot be stored"),
        (lambda n: {}, [1, 1], "twice"),
        (lambda n: {}, 3, "must list"),
    ],
)
def test_misuse_is_named(function, axis, message):
    with pytest.raises((TypeError, ValueError), match=message):
        repeat(function, {"n": axis})
