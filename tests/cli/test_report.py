"""From a fitted model, and from its saved file, to LaTeX and code."""

import numpy as np
import pytest

import symgp
from symgp.cli.main import main

S = np.array([0.5, 1, 2, 3, 4, 8, 12, 16])
X = {"substrate S (mM)": S}
Y = 3 * S / (2 + S) * (1 + 0.01 * np.sin(7 * S))


@pytest.fixture(scope="module")
def model():
    template = "q*V_max*`substrate S (mM)`/(K + `substrate S (mM)`)"
    prior = symgp.Prior(template=template, start={"V_max": 1, "K": 1}, constants={"q": 1.5})
    return symgp.SymbolicRegressor(prior=prior, random_state=0).fit(X, {"rate (1/s)": Y})


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("run.json", data=True)

    def run(*arguments, status=0):
        assert main([arguments[0], "run.json", *arguments[1:]]) == status
        return "".join(capsys.readouterr())

    return run


def test_the_users_own_formula_keeps_its_parameters(model):
    equation = model.latex_equation(named_constants=True)
    assert r"\mathrm{rate} = \frac{V_{\mathrm{max}} q S}{K + S}" in equation
    fitted = model.parameters_["K"]
    assert rf"$K$ & ${fitted.value:.3f} \pm {fitted.standard_error:.3f}$" in model.latex_constants()
    assert model.latex_legend().endswith("$S$ is {``}substrate S (mM)'' and $q = 1.5$.")
    assert r"\toprule" in model.latex_table()
    assert model.to_numpy()(S) == pytest.approx(model.predict(X), rel=1e-14)


def test_a_notebook_shows_the_formula_once_there_is_one(model):
    assert "V_{" in model._repr_mimebundle_()["text/html"] == model._repr_html_()
    assert model._repr_latex_().startswith(r"$\displaystyle \mathrm{rate} =")
    unfitted = symgp.SymbolicRegressor()
    assert unfitted._repr_latex_() is None
    assert "SymbolicRegressor" in unfitted._repr_html_()
    with pytest.raises(ValueError, match="not fitted"):
        unfitted.report("report.tex")


def test_export(run, model):
    namespace = {}
    exec(run("export", "--name", "rate"), namespace)
    assert namespace["rate"](S) == pytest.approx(model.predict(X), rel=1e-14)
    assert run("export", "--to", "C") == model.export("c")
    assert "v = " in run("export", "--to", "latex", "--symbol", "Rate (1/s)=v")
    assert "--index must be from 0 to 0" in run("export", "--index", "3", status=2)
    assert "no column 'w'" in run("export", "--to", "latex", "--symbol", "w=v", status=2)


def test_report(run, tmp_path):
    paper = tmp_path / "paper.tex"
    paper.write_text("My paper")
    assert "--overwrite" in run("report", "--output", "paper.tex", status=2)
    assert paper.read_text() == "My paper"
    assert run("report", "--title", "5% of it", "--symbol", "K=K_m").startswith("Wrote report.tex")
    text = (tmp_path / "report.tex").read_text()
    assert r"5\% of it" in text
    assert "K_{m} + S" in text


def test_a_report_on_a_given_formula_names_its_loss_and_shows_no_search(tmp_path):
    x = np.linspace(1, 3, 9)
    model = symgp.fit_formula("a*x", {"x": x}, 2 * x + np.sin(9 * x) / 10, y_error=0.1)
    source = model.report(tmp_path / "report.tex").read_text("utf-8")
    assert r"$\chi^2$ per row" in source and "The search scored" not in source
    assert len(model.plot().axes) == 2
