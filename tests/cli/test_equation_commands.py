import json

import pytest

from symgp.cli.main import main


def run(capsys, *arguments):
    assert main([*arguments, "--max-time", "120"]) == 0
    return capsys.readouterr().out


def test_ivp_and_antiderivative(capsys):
    output = run(capsys, "ivp", "y'' = -y", "y(0) = 0", "y'(0) = 1")
    assert "y(x) = sin(x)" in output and "Proved" in output
    found = json.loads(run(capsys, "antiderivative", "-1/t^2", "--near", "-1", "--json"))
    assert (found["expression"], found["evidence"]["domain"]) == ("1/t", "t < 0")


def test_closed_form(capsys):
    assert "= 1/a\n" in run(capsys, "closed-form", "e^(-a*t)", "--integral", "t=0..inf")
    assert "= n**2" in run(capsys, "closed-form", "2*k - 1", "--sum", "k=1..n")


def test_implicit(capsys, tmp_path):
    rows = "".join(f"{k}/3;{3 * 10**20}/{k};7\n" for k in range(1, 30))
    (tmp_path / "curve.csv").write_text("p;V;run\n" + rows)
    output = run(capsys, "implicit", str(tmp_path / "curve.csv"), "--ignore", "run")
    assert f"V*p - {10**20} = 0" in output and "confirmed exactly" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t", "--integral", "t=0..1"], "no parameter"),
        (["a*t", "--integral", "t:0:1"], "NAME=LOW..HIGH"),
        (["a*t", "--integral", "t=0..1", "--for", "b=1..2"], "no parameter"),
        (["a^k", "--sum", "k=0..inf", "--for", "a=2..3"], "no finite real value"),
    ],
)
def test_closed_form_says_what_is_wrong(capsys, arguments, message):
    assert main(["closed-form", *arguments, "--max-time", "120"]) == 2
    assert message in capsys.readouterr().err
