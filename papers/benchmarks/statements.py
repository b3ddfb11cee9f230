"""symgp as a method for the runner that also returns what it states about its formula."""

import numpy as np

from symgp.experiments.methods import fitted_model, formula_text

BAND_POINTS = 21
BAND_LEVEL = 0.95


def band_points(x: np.ndarray) -> np.ndarray:
    """Even steps over the range of the rows."""
    return np.linspace(x.min(), x.max(), BAND_POINTS)


def fit(X: list, y: list, max_time: float, seed: int, doubts: bool = False, **options) -> dict:
    """The formula, its level of evidence and the outliers; with `doubts`, rivals and the band."""
    model = fitted_model(X, y, max_time, seed, **options)
    stated = {
        "formula": formula_text(model.sympy()),
        "level": str(model.evidence_.level),
        "outliers": [int(row) for row in model.outliers_],
    }
    if doubts and len(X[0]) == 1:
        points = band_points(np.array(X))[:, None]
        band = model.predict_interval(points, level=BAND_LEVEL, noise=False)
        stated["band"] = [[float(f"{value:.7g}") for value in side] for side in band]
        stated["rivals"] = [
            [formula_text(rival.expression), float(rival.probability)] for rival in model.rivals_
        ]
    return stated
