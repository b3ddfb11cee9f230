import numpy as np

from symgp.algebra.parsing import parse
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate


def sampled(formula, low=-2.0, high=2.0, rows=400, columns=None, noise=0.0):
    """Columns x, y, z, w, ... and the target, with noise relative to its spread."""
    rng, expr = np.random.default_rng(0), parse(formula)
    names = [*"xyzw", *(f"u{i}" for i in range(60))][: columns or len(expr.free_symbols)]
    values = rng.uniform(low, high, (len(names), rows))
    target = evaluate(expr, names, values)
    return dict(zip(names, values, strict=True)), target + noise * target.std() * rng.normal(
        size=rows
    )


def dataset(*args, **options):
    frame, target = sampled(*args, **options)
    return Dataset.of(list(frame), list(frame.values()), target)
