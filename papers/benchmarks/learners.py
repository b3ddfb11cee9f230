"""The classifier and the transformer on scikit-learn's bundled data, by stratified 5-fold
cross-validation, and the classifier's calibration where the true probabilities are known.

    python papers/benchmarks/learners.py      # about 3 minutes on one core
"""

import argparse
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import sympy
from scipy.special import expit
from sklearn import datasets
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import RESULTS, publish
from threadpoolctl import threadpool_limits

from symgp import Limits, SymbolicClassifier, SymbolicTransformer
from symgp.experiments.tables import MISSING, ResultsTable

SECONDS, GEP_SECONDS, MOST_NODES, COMPONENTS = 10, 3, 25, 12
MEASURES = ["Accuracy", "Log loss", "Calibration error", "Most nodes", "Slowest fit (s)"]
LOG_ODDS = {
    "2a - b": lambda a, b, c: 2 * a - b,
    "2ab - c": lambda a, b, c: 2 * a * b - c,
    "3 - 2a^2 - 2b^2": lambda a, b, c: 3 - 2 * a**2 - 2 * b**2,
}


def logistic(*before):
    return make_pipeline(*before, StandardScaler(), LogisticRegression(max_iter=5000))


def calibration_error(y, chances, bins=10):
    """The mean gap between the top probability and its hit rate, over bins of equal width."""
    top = chances.max(axis=1)
    gaps = (chances.argmax(axis=1) == y) - top
    return np.abs(np.bincount(np.minimum(top * bins, bins - 1).astype(int), gaps)).sum() / len(y)


def most_nodes(model):
    first = model[0] if isinstance(model, Pipeline) else model
    if hasattr(first, "formulas_"):
        return max(len(list(sympy.preorder_traversal(f))) for f in first.formulas_)
    return first._program.length_ if hasattr(first, "_program") else 0


def measure(model, X, y, splits):
    """The cells of MEASURES, over the held-out rows of all splits together."""
    chances, truths, nodes, seconds = [], [], [], []
    for train, test in splits:
        started = time.perf_counter()
        fitted = clone(model).fit(X[train], y[train])
        seconds.append(time.perf_counter() - started)
        chances.append(fitted.predict_proba(X[test]))
        truths.append(y[test])
        nodes.append(most_nodes(fitted))
    return [
        *scores(np.concatenate(truths), np.concatenate(chances)),
        str(max(nodes) or MISSING),
        f"{max(seconds):.2f}",
    ]


def scores(y, chances):
    accuracy = np.mean(chances.argmax(axis=1) == y)
    return [
        f"{accuracy:.1%}",
        f"{log_loss(y, chances):.3f}",
        f"{calibration_error(y, chances):.3f}",
    ]


def folds(name, seed):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return X, y, list(StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y))


def classification(seed):
    short = {"limits": Limits(max_size=MOST_NODES), "random_state": 0}
    models = {
        f"symgp, {MOST_NODES} nodes": SymbolicClassifier(max_time=SECONDS, **short),
        "symgp, default limits": SymbolicClassifier(max_time=SECONDS, random_state=0),
        f"symgp gep, {GEP_SECONDS} s": SymbolicClassifier("gep", max_time=GEP_SECONDS, **short),
        "logistic regression": logistic(),
    }
    rows = []
    for name in ("iris", "wine", "breast_cancer"):
        X, y, splits = folds(name, seed)
        entrants = dict(models)
        if y.max() == 1 and find_spec("gplearn"):  # It knows only two classes.
            from gplearn.genetic import SymbolicClassifier as Peer

            entrants["gplearn, 10 generations"] = Peer(generations=10, random_state=0)
        for label, model in entrants.items():
            rows.append([name.replace("_", " "), label, *measure(model, X, y, splits)])
    return ResultsTable("Classification, cross-validated", ["Data", "Method", *MEASURES], rows, 2)


def calibration(seed):
    rng, rows = np.random.default_rng(seed), []
    train, test = slice(500), slice(500, None)
    for name, log_odds in LOG_ODDS.items():
        X = rng.normal(size=(20_500, 6))
        true = expit(log_odds(*X.T[:3]))
        y = (rng.random(len(X)) < true).astype(int)
        ours = SymbolicClassifier(max_time=SECONDS, random_state=0)
        for label, model in {"symgp": ours, "logistic regression": logistic()}.items():
            rows.append([name, label, *measure(model, X, y, [(train, test)])])
        best = scores(y[test], np.column_stack([1 - true, true])[test])
        rows.append([name, "true probabilities", *best, MISSING, MISSING])
    title = "Known log-odds, 500 training rows of 6 columns"
    return ResultsTable(title, ["Log-odds", "Method", *MEASURES], rows, 2)


def features(seed):
    steps = {
        f"{COMPONENTS} built": [SymbolicTransformer(COMPONENTS, max_time=SECONDS, random_state=0)],
        f"{COMPONENTS} principal components": [PCA(COMPONENTS, random_state=0)],
        "9 linear discriminants": [LinearDiscriminantAnalysis()],
        "all 64 pixels": [],
    }
    data = folds("digits", seed)
    rows = [[label, *measure(logistic(*step), *data)] for label, step in steps.items()]
    title = "Features of 8x8 digits under logistic regression"
    return ResultsTable(title, ["Features", *MEASURES], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027, help="of the splits")
    parser.add_argument("--output", type=Path, default=RESULTS / "learners")
    arguments = parser.parse_args()
    SymbolicClassifier(max_evaluations=1).fit([[0], [1]], [0, 1])  # Loads the kernels.
    with threadpool_limits(1):
        tables = [table(arguments.seed) for table in (classification, calibration, features)]
    publish(arguments.output, tables)


if __name__ == "__main__":
    main()
