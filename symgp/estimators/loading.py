"""Opening a saved model."""

from __future__ import annotations

from typing import Any

import symgp
from symgp.engine.stop_reason import StopReason
from symgp.process.turns import thread_safe
from symgp.saving import files

_ESTIMATORS = ("SymbolicRegressor", "SymbolicClassifier", "SymbolicTransformer")


@thread_safe
def load(path: files.PathLike) -> Any:
    """The estimator that `save`, a checkpoint or `symgp fit --save` wrote. No code is run."""
    saved = files.read(path)
    if saved.estimator not in _ESTIMATORS:
        raise ValueError(f"{path} holds the unknown estimator {saved.estimator!r:.40}")
    model = getattr(symgp, saved.estimator)()
    is_learnt = [isinstance(n, str) and "_" in (n[:1], n[-1:]) for n in saved.attributes]
    if not saved.parameters.keys() <= vars(model).keys() or not all(is_learnt):
        raise ValueError(f"{path} is damaged: it does not describe a {saved.estimator}")
    attributes = dict(saved.attributes)
    if "stop_reason_" in attributes:  # A file holds only its sentence.
        attributes["stop_reason_"] = StopReason(attributes["stop_reason_"])
    vars(model).update(saved.parameters | attributes)
    return model
