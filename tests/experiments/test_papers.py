import os
import shutil

import numpy as np
import pytest

from papers.iac import __main__ as iac
from papers.iac import validity
from papers.taylorgp import __main__ as taylorgp
from symgp.experiments.standings import Comparison
from symgp.experiments.trial import Trial


def made_up(errors, problems=10):
    return Comparison(
        tuple(
            Trial(name, f"p{p}", seed, 0.1, 100, test=error + seed / 100)
            for name, error in errors.items()
            for p in range(problems)
            for seed in range(10)
        )
    )


@pytest.mark.skipif(not (shutil.which("pdflatex") or os.getenv("CI")), reason="needs pdflatex")
@pytest.mark.parametrize("paper", [iac, taylorgp])
def test_the_quick_mode_makes_a_pdf(paper, tmp_path):
    paper.main(["--quick", "--output", str(tmp_path)])
    assert (tmp_path / "paper.pdf").read_bytes().startswith(b"%PDF")
    source = (tmp_path / "paper.tex").read_text()
    assert "quick mode" in source and "the claim" in source and "Incomplete" not in source


@pytest.mark.parametrize(
    ("dgx", "verdict"),
    [(2, "holds:"), (1.001, "holds for the medians"), (1, "is not confirmed"), (0.5, "does not")],
)
def test_the_verdict_on_iac_follows_the_results(dgx, verdict):
    result = made_up({"IAC": 1, "Standard": 0.1, "GPPDE": 2, "SSGX": 2, "DGX": dgx})
    assert iac.lead_verdict(result, "test").startswith(f"the claim {verdict}")


@pytest.mark.parametrize(
    ("gp", "gsgp", "verdict"),
    [
        (2, 2, "holds: Taylor GP is significantly ahead of GP and GSGP."),
        (2, 0.5, "holds in part: Taylor GP is significantly ahead of GP; significantly behind"),
        (1, 0.5, "does not hold"),
        (1, 1, "is not confirmed"),
    ],
)
def test_the_verdict_on_taylor_gp_follows_the_results(gp, gsgp, verdict):
    result = made_up({"Taylor GP": 1, "GP": gp, "GSGP": gsgp})
    assert taylorgp.claim_verdict(result, "test").startswith(f"the claim {verdict}")


def test_the_validity_verdict_turns_with_the_ranking():
    class Reversed(validity.ImpactCrossover):
        def ranked_sites(self, *arguments):
            return super().ranked_sites(*arguments)[::-1]

    for ranking, verdict in ((validity.ImpactCrossover(), "holds"), (Reversed(), "not confirmed")):
        record = validity.insertions(ranking, "extremes", 30)
        assert np.isfinite(record["log_ratios"]).all()
        record |= {"ranking": "magnitude of the mean", "sites": "halves"}
        assert verdict in iac.validity_gaps([record])["validity_verdict"]
