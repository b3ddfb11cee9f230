"""What a user asks of the formula, and of the way that it is sought."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgp.algebra.interval_backends import backend_named
from symgp.algebra.language import Language, Limits
from symgp.algebra.meter import UNMETERED, Meter
from symgp.algebra.primitives import PrimitiveLike, resolve_primitives
from symgp.inference.noise_models import GAUSSIAN_LOSSES, LOSSES, Custom, RowLoss, noise_models
from symgp.operators.parameters import require_number
from symgp.search.options import AutoOptions
from symgp.search.prior.declaration import Prior
from symgp.search.prior.knowledge import Knowledge
from symgp.semantics.dataset import Dataset


@dataclass(frozen=True, kw_only=True)
class Specification:
    """A specification is the estimator's parameters, checked, without the method and the budget.

    `positive` and `integer` hold column names. Data that is passed to its methods must have a
    column for each named constant, as `with_constants` gives.
    """

    primitives: Sequence[PrimitiveLike] | None = None
    n_jobs: int | None = None
    limits: Limits | None = None
    positive: Sequence[str] = ()
    integer: Sequence[str] = ()
    options: Any = None
    intervals: str = "mpmath"
    loss: str | RowLoss = "auto"
    prior: Prior | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "primitives", resolve_primitives(self.primitives))
        if self.n_jobs is not None:
            require_number("n_jobs", self.n_jobs, -1024, 1024, whole=True)
            if self.n_jobs == 0:
                raise ValueError("n_jobs must not be 0; use 1, or -1 for all cores")
        if not isinstance(self.limits, Limits | None):
            raise TypeError(f"limits must be a symgp.Limits, not {self.limits!r}")
        if not callable(self.loss) and self.loss not in tuple(LOSSES):
            raise ValueError(
                f"unknown loss {self.loss!r}; choose from {', '.join(LOSSES)}, "
                "or give a function of the target and the prediction"
            )
        if not isinstance(self.prior, Prior | None):
            raise TypeError(f"prior must be a symgp.Prior, not {self.prior!r}")
        backend_named(self.intervals)
        for name in ("positive", "integer"):
            names = getattr(self, name)
            if not isinstance(names, Iterable):
                raise TypeError(f"{name} must be a list of column names, not {names!r}")
            listed = (names,) if isinstance(names, str) else tuple(map(str, names))
            object.__setattr__(self, name, listed)

    def language(
        self, data: Dataset, knowledge: Knowledge | None = None, meter: Meter = UNMETERED
    ) -> Language:
        """A new language of the formulas that are allowed on these columns."""
        knowledge = knowledge or Knowledge(self.prior, data, self.intervals)
        rule = knowledge.admits if knowledge.constrains else None
        primitives = dict.fromkeys((*self.primitives, *knowledge.primitives))  # type: ignore[misc]
        has_shapes = not isinstance(self.options, AutoOptions) or self.options.shapes
        return Language(
            data.symbols,
            tuple(primitives),
            self.limits or Limits(),
            rule,
            meter,
            has_shapes=has_shapes,
            has_unasked=has_shapes and self.primitives == resolve_primitives(),
            with_known_numbers=knowledge.zeros.held if knowledge.zeros else None,
        )

    def check_against(self, data: Dataset) -> Knowledge:
        """Fail now if it does not suit the data; otherwise return the prior as applied to that."""
        self._check_loss(data)
        self._check_declared_columns(data)
        knowledge = Knowledge(self.prior, data, self.intervals)
        if self.prior is not None:
            knowledge.check(self.primitives, self.limits, self.positive)  # type: ignore[arg-type]
        return knowledge

    def _check_loss(self, data: Dataset) -> None:
        if data.errors is not None and self.loss not in GAUSSIAN_LOSSES:
            raise ValueError(
                "stated uncertainties set the loss to chi-squared, so leave out one or the other; "
                "with another loss, pass sample_weight=1/y_error**2"
            )
        noise_models(data, self.loss)  # A named loss may refuse the data.
        if callable(self.loss):  # Fail now, and not deep in the search.
            with np.errstate(all="ignore"):
                perfect = Custom(self.loss)(data.target, data.target)
                Custom(self.loss)(data.target[:100], data.target[:100][::-1])
            if not np.isfinite(perfect).all():
                value = data.target[~np.isfinite(perfect)][0]
                raise ValueError(f"loss(y, prediction) is not finite where both are {value:g}")

    def _check_declared_columns(self, data: Dataset) -> None:
        for kind in ("positive", "integer"):
            for name in getattr(self, kind):
                if name not in data.names:
                    known = ", ".join(map(repr, data.names))
                    raise ValueError(f"{kind} names {name!r}, but the columns are {known}")
                column = data.columns[data.names.index(name)]
                wrong = column[column <= 0 if kind == "positive" else column % 1 != 0]
                if len(wrong):
                    raise ValueError(f"column {name!r} is declared {kind}, but holds {wrong[0]:g}")
