import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.inference.appraisal import Appraiser
from symgp.inputs.precision import Precision
from symgp.methods.settings import Settings
from symgp.search.promotion import Promoter
from symgp.semantics.dataset import Dataset


def test_a_wave_disguised_as_a_square_comes_back_plain():
    x, column = sympy.Symbol("x"), np.random.default_rng(0).uniform(1, 4, 50)
    data = Dataset.of(["x"], column[None], 1.7 * np.sin(1.4 * column))
    appraiser = Appraiser(Settings().language(data), data, Precision.of(data), "auto")
    found = Promoter(appraiser, Budget()).promote(
        1.7 - 3.4 * sympy.cos(0.7 * x + sympy.pi / 4) ** 2
    )
    assert found.fits_doubles and not found.genome.has(sympy.Pow, sympy.Add)
