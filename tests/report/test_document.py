import io
import sys
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure

from symgp.algebra.programs.program import Program
from symgp.engine.result import Formula, Progress
from symgp.methods.options import GPOptions
from symgp.methods.settings import Settings
from symgp.report import notebook, tex
from symgp.report.document import write_report
from symgp.report.plots import plot
from tests.report.runs import AWKWARD, run_of

x, y = sympy.symbols("x y")


def test_a_report_compiles_whatever_the_names(tmp_path):
    columns = list(map(sympy.Symbol, AWKWARD))
    expr = sympy.log(columns[12]) * 2.5 + columns[9] / sum(columns) ** 1.5
    program = Program((("ADF0", sympy.Lambda((), columns[7] ** 2)),), (sympy.Symbol("ADF0") + 1,))
    settings = Settings("gp", positive=AWKWARD, options=GPOptions(), loss=lambda a, b: abs(a - b))
    claims = ("[x] rises in `cost_%`",)
    run = run_of(expr, AWKWARD, "T", 8, columns[:2], settings, claims=claims, program=program)
    source, *figures = write_report([run], tmp_path / "my 50% report.tex")
    text = source.read_text()
    for part in ("rises in", r"\mathrm{ADF0} &=", r"\pm", "Taylor", "seed & ", "sympy 1.", "GPOpt"):
        assert part in text.replace(r"\allowbreak{}", "")
    assert all(figure.name in text for figure in figures)
    assert tex.compile_pdf(source).stat().st_size > 50_000


def test_several_targets_and_a_single_row_go_into_one_pdf(tmp_path):
    runs = [run_of(sympy.Integer(3), target="a_1", rows=1, history=()), run_of(x, target="b&")]
    path = tmp_path / "both.pdf"
    assert write_report(runs, path, symbols={"a_1": "q"}) == [path] == list(tmp_path.iterdir())
    assert b"/Creator (symgp report)" in path.read_bytes()


def test_only_an_unedited_report_is_replaced(tmp_path):
    runs, path = [run_of(x, rows=5)], tmp_path / "report.tex"
    _, figure = write_report(runs, path)
    first = path.read_bytes(), figure.read_bytes()
    write_report(runs, path)
    assert (path.read_bytes(), figure.read_bytes()) == first
    for file, content in ((figure, b"%PDF mine"), (path, first[0] + b"% my remark")):
        file.write_bytes(content)
        with pytest.raises(FileExistsError, match=file.name):
            write_report(runs, path)
        assert file.read_bytes() == content
    write_report(runs, path, overwrite=True)
    assert path.read_bytes() == first[0]
    with pytest.raises(ValueError, match=r"\.tex or \.pdf"):
        write_report(runs, tmp_path / "data.csv", overwrite=True)


# An older matplotlib calls what a newer pyparsing deprecates.
@pytest.mark.filterwarnings("error", "ignore:.* deprecated.* use :DeprecationWarning")
@pytest.mark.parametrize("kind", ["summary", "tree"])
def test_plots_take_names_as_text_and_change_nothing(kind):
    name, before = r"$\bad{$ 温", dict(matplotlib.rcParams)
    expr = sympy.Piecewise((1, sympy.Eq(x, 0)), (2.5 * sympy.Symbol(name) / x, True))
    front = (Formula(x, 1, 3.0, 0.0), Formula(y, 2, np.inf, 0.0), Formula(expr, 9, 0.0, 0.0))
    figure = plot(run_of(expr, [name, "x"], name + "$", front=front), kind)
    figure.savefig(io.BytesIO(), dpi=30)
    assert dict(matplotlib.rcParams) == before


def test_plots_show_the_run():
    run = run_of(3 / x, ["w", "x"], others=[x])
    (inputs, target), front = (run.sample.columns[1], run.sample.target), run.result.front

    def lines(kind, index=None):
        ax = Figure().subplots()
        assert plot(run, kind, index, ax) is ax.figure
        return [line.get_xydata().T for line in ax.lines]

    points, (grid, curve) = lines("fit")
    assert np.allclose(points, [inputs, target])
    assert np.allclose(curve, 3 / grid)
    assert np.allclose(lines("residuals", 0)[0][1], target - inputs)
    assert np.allclose(lines("front")[0].T, [(f.size, f.loss) for f in front])
    assert lines("convergence")[0][:, -1].tolist() == [5000, front[-1].loss]
    with pytest.raises(ValueError, match="choose from summary"):
        plot(run, "pie")
    with pytest.raises(IndexError, match="from 0 to 1"):
        plot(run, "fit", 2)


def test_the_tree_is_brighter_where_the_impact_is_greater():
    ax = plot(run_of(100 * x + y / 100, "xy"), "tree").axes[0]
    green = {text.get_text(): text.get_bbox_patch().get_facecolor()[1] for text in ax.texts}
    assert green["x"] > green["+"] > green["y"]


def test_a_notebook_shows_names_as_text():
    name = "<script>$"
    html = notebook.as_html(run_of(2.5 * sympy.Symbol(name), [name], claims=(f"{name} rises",)))
    assert "<script>" not in html
    assert html.count("<code>&lt;script&gt;$") == 2
    assert r"c_{1} = 2.50 \pm 0.03" in html


def test_progress_is_one_line_of_a_notebook_and_nothing_elsewhere(monkeypatch):
    monkeypatch.delitem(sys.modules, "IPython", raising=False)
    with notebook.live_progress() as show:
        assert show is None
    shown = []

    def display(line, **_):
        shown.append(line["text/html"])
        return SimpleNamespace(update=display)

    shell = SimpleNamespace(kernel=None)
    ipython = SimpleNamespace(get_ipython=lambda: shell, display=SimpleNamespace(display=display))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    with notebook.live_progress() as show:
        for seconds in (0.01, 1.0, 1.01, 2.0):
            show(Progress(1200, seconds, sympy.Symbol("<b>"), 0.5))
    line = "%d s, 1,200 formulas, loss 0.5: <code>`&lt;b&gt;`</code>"
    assert shown == [line % 1, line % 2, ""]
