"""What an estimator remembers of its columns, under scikit-learn's names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np


def column_attributes(names: Sequence[str], are_labelled: bool) -> dict[str, Any]:
    """The attributes of an estimator that was fitted to these columns."""
    labels = {"feature_names_in_": np.array(names, dtype=object)} if are_labelled else {}
    return {"_names": tuple(names), "n_features_in_": len(names), **labels}
