"""The trials of a comparison: medians, rank tests, tables and curves."""

from dataclasses import dataclass

from symgp.experiments.trial import Trial


@dataclass(frozen=True)
class Comparison:
    trials: tuple[Trial, ...]
