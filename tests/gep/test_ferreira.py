import shutil
from dataclasses import replace

import pytest

from papers.ferreira import __main__ as ferreira
from papers.ferreira import experiment


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")
def test_the_quick_paper_compiles_and_resumes(tmp_path, capsys):
    ferreira.main(["--quick", "--output", str(tmp_path)])
    assert (tmp_path / "paper.pdf").read_bytes().startswith(b"%PDF")
    assert "quick mode" in (tmp_path / "paper.tex").read_text("utf-8")
    assert "5 ADFs" in capsys.readouterr().err
    again = []
    experiment.run(tmp_path / "results", quick=True, on_record=again.append)
    assert not again


def test_the_generation_of_a_success_is_the_first_that_has_it():
    options = experiment.KEPLER["one gene"]
    runs = ((seed, experiment.kepler(options, seed)) for seed in range(20))
    seed, run = next((seed, run) for seed, run in runs if run["success"] and run["generation"])
    assert run["is_law"]
    for generations, success in [(run["generation"], True), (run["generation"] - 1, False)]:
        shorter = replace(options, generations=generations)
        assert experiment.kepler(shorter, seed)["success"] == success
