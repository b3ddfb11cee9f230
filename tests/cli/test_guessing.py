import io
import json
import sys

import pytest

from symgp.cli.main import main


@pytest.fixture
def run(capsys, monkeypatch):
    def run(line, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        command, *rest = line.split()
        return main([command, "--max-time", "100", *rest]), *capsys.readouterr()

    return run


def test_a_sequence_with_negative_terms_and_predictions(run):
    status, out, _ = run("sequence -1 3 -9 27 -81 243 -729 2187 --start 1 --next 2")
    assert status == 0
    assert "a(n) = -3*a(n - 1)" in out and "a(1) = -1" in out
    assert out.splitlines()[-1].split(maxsplit=1) == ["Next", "-6561, 19683"]


def test_a_b_file_by_name_or_on_standard_input(run, tmp_path):
    content = "# cubes\n" + "".join(f"{n} {n**3}\n" for n in range(2, 12))
    (path := tmp_path / "b.txt").write_text(content)
    _, out, _ = run("sequence - --json --next 1", content)
    assert run(f"sequence {path} --json --next 1")[1] == out
    found = json.loads(out)
    assert (found["expression"], found["start"], found["next"]) == ("n**3", 2, ["1728"])


def test_a_series(run):
    _, out, _ = run("series 0 1 -1/2 1/3 -1/4 1/5 -1/6 1/7 --next 1")
    assert "f(x) = log(x + 1)" in out and out.endswith("-1/8\n")


def test_a_number(run):
    _, out, _ = run("identify -3.14626436994197234232 --json")
    found = json.loads(out)
    assert found["expression"] == "-sqrt(3) - sqrt(2)"
    assert found["minimal_polynomial"] == "x**4 - 10*x**2 + 1"
    _, out, _ = run("identify - --basis zeta(3),min(pi,4)", "4.34364 95567 49387 5238")
    assert "zeta(3) + pi" in out


def test_finding_nothing_is_no_error(run):
    assert run("identify 3.14") == (0, "No closed form was found.\n", "")
    assert run("sequence 1,2 --json") == (0, '{"found": false, "reason": "exhausted"}\n', "")
    hurried = "sequence 2,3,5,7,11,13,17,19,23 --max-time 0.001"
    assert run(f"{hurried} --json") == (0, '{"found": false, "reason": "time"}\n', "")
    assert "Time ran out; a larger --max-time" in run(hurried)[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sequence missing.txt", "cannot read missing.txt"),
        ("sequence 1,2,x", "term 2 is 'x'"),
        ("series 1 2 --next -1", "--next"),
        ("identify 1.5 --basis tau", "not a constant"),
    ],
)
def test_bad_input_is_a_one_line_error(run, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
