"""The rarely changed settings of each method."""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from symgp.operators.context import Operator
from symgp.operators.initialisation import RandomTrees
from symgp.operators.selection import Selection, Tournament


def require_number(name: str, value: Any, low: float, high: float, whole: bool = False) -> None:
    kind = Integral if whole else Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
        what = "an integer" if whole else "a number"
        raise ValueError(f"{name} must be {what} from {low:g} to {high:g}, not {value!r}")


@dataclass(frozen=True)
class AutoOptions:
    """Stages of "auto" that can be switched off, mainly to measure what each adds.

    Without `stop_at_noise`, only a fit to the data's precision ends a search before its budget.
    """

    linear_algebra: bool = True
    symmetries: bool = True
    evolution: bool = True
    stop_at_noise: bool = True


@dataclass(frozen=True)
class GPOptions:
    """Settings of "gp" and "iac". What the two rates leave of 1 goes to reproduction.

    `crossover` and `mutation` replace the method's own operators. The search stops after
    `generations`, or once the mean squared error is at most `target_loss`.
    """

    population_size: int = 1000
    generations: int | None = None
    target_loss: float = 0.0
    selection: Selection = field(default_factory=Tournament)
    crossover_rate: float = 0.9
    mutation_rate: float = 0.01
    initialisation: RandomTrees = field(default_factory=RandomTrees)
    crossover: Operator | None = None
    mutation: Operator | None = None

    def __post_init__(self) -> None:
        require_number("population_size", self.population_size, 2, 1e6, whole=True)
        if self.generations is not None:
            require_number("generations", self.generations, 0, 1e12, whole=True)
        require_number("target_loss", self.target_loss, 0, 1e308)
        require_number("crossover_rate", self.crossover_rate, 0, 1)
        require_number("mutation_rate", self.mutation_rate, 0, 1 - self.crossover_rate + 1e-12)
        for name in ("selection", "initialisation", "crossover", "mutation"):
            value = getattr(self, name)
            if not callable(value) and (
                value is not None or name in ("selection", "initialisation")
            ):
                raise TypeError(f"{name} must be callable, not {value!r}")


@dataclass(frozen=True)
class TaylorOptions:
    """Settings of "taylor". What the two rates leave of 1 goes to reproduction.

    Each separable part has a population of its own. The search stops after `generations`.
    """

    population_size: int = 1000
    generations: int | None = None
    selection: Selection = field(default_factory=Tournament)
    recombination_rate: float = 0.7
    fresh_rate: float = 0.2

    def __post_init__(self) -> None:
        require_number("population_size", self.population_size, 2, 1e6, whole=True)
        if self.generations is not None:
            require_number("generations", self.generations, 0, 1e12, whole=True)
        require_number("recombination_rate", self.recombination_rate, 0, 1)
        require_number("fresh_rate", self.fresh_rate, 0, 1 - self.recombination_rate + 1e-12)
        if not callable(self.selection):
            raise TypeError(f"selection must be callable, not {self.selection!r}")
