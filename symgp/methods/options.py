"""The rarely changed settings of tree GP and of Taylor GP."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from symgp.operators.catalogue import resolve
from symgp.operators.context import Operator
from symgp.operators.initialisation import RandomTrees
from symgp.operators.parameters import require_number
from symgp.operators.selection import PopulationStep, Selection, SemanticSelection, Tournament

# Each published method as changes to standard GP. Where a child takes many evaluations, the
# population is smaller, so that a budget still lasts for about as many generations.
PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    **{
        name: {"crossover": name}
        for name in ("iac", "sac", "ssc", "ssgx", "agx", "gppde", "rdo", "graft")
    },
    "context_aware": {"crossover": "context_aware", "population_size": 100},
    "klx": {"crossover": "klx", "population_size": 100},
    "competent": {"crossover": "competent", "population_size": 100},
    "gsgp": {"crossover": "gsgp", "mutation": "gsgp", "crossover_rate": 0.7, "mutation_rate": 0.3},
    "dgx": {"crossover": "dgx", "mutation": "gsgp", "crossover_rate": 0.7, "mutation_rate": 0.3},
    "angle": {
        "selection": "angle",
        "crossover": "angle",
        "mutation": "angle",
        "mutation_rate": 0.1,
    },
    "lexicase": {"selection": "lexicase"},
    "semantic_tournament": {"selection": "semantic_tournament"},
    "semantic_approximation": {"population_step": "semantic_approximation"},
    "equivalence_classes": {"population_step": "equivalence_classes"},
}


@dataclass(frozen=True)
class GPOptions:
    """Settings of "gp" and "iac". What the two rates leave of 1 goes to reproduction.

    `crossover` and `mutation` replace the method's own operators, and `population_step` acts on
    each generation before it breeds. These and `selection` are objects, or names from
    `symgp.operators.catalogue`, which become the objects. The search stops after `generations`,
    or once the mean squared error is at most `target_loss`.

    >>> GPOptions(crossover="ssc", mutation="hoist", selection="lexicase").selection
    EpsilonLexicase()
    """

    population_size: int = 1000
    generations: int | None = None
    target_loss: float = 0.0
    selection: Selection | SemanticSelection | str = field(default_factory=Tournament)
    crossover_rate: float = 0.9
    mutation_rate: float = 0.01
    initialisation: RandomTrees = field(default_factory=RandomTrees)
    crossover: Operator | str | None = None
    mutation: Operator | str | None = None
    population_step: PopulationStep | str | None = None

    @classmethod
    def preset(cls, name: str, **changes: Any) -> GPOptions:
        """A published method's operators and rates, with any `changes`.

        >>> GPOptions.preset("gsgp", population_size=200).mutation
        GeometricMutation(step=1.0)
        """
        if not isinstance(name, str) or name.lower() not in PRESETS:
            raise ValueError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
        return cls(**PRESETS[name.lower()] | changes)

    def __post_init__(self) -> None:
        require_number("population_size", self.population_size, 2, 1e6, whole=True)
        if self.generations is not None:
            require_number("generations", self.generations, 0, 1e12, whole=True)
        require_number("target_loss", self.target_loss, 0, 1e308)
        require_number("crossover_rate", self.crossover_rate, 0, 1)
        require_number("mutation_rate", self.mutation_rate, 0, 1 - self.crossover_rate + 1e-12)
        if not callable(self.initialisation):
            raise TypeError(f"initialisation must be callable, not {self.initialisation!r}")
        for role in ("selection", "crossover", "mutation", "population_step"):
            if (choice := getattr(self, role)) is not None or role == "selection":
                object.__setattr__(self, role, resolve(role, choice))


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
        object.__setattr__(self, "selection", resolve("selection", self.selection))
        if isinstance(self.selection, SemanticSelection):
            raise ValueError(f"Taylor GP selects by error alone, so not by {self.selection!r}")
