"""Every operator by name, with what it takes and the invariants that it claims."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

from symgp.operators import angle_driven, geometric, graft, loosening, semantic_backpropagation
from symgp.operators.brood_crossover import BroodCrossover
from symgp.operators.context_aware_crossover import context_aware_crossover
from symgp.operators.derivative_crossover import derivative_crossover
from symgp.operators.equivalence_classes import one_of_each_class
from symgp.operators.exponent_change import change_exponent
from symgp.operators.feature_recombination import trait_keeping_crossover
from symgp.operators.hoist_mutation import hoist_mutation
from symgp.operators.impact_crossover import ImpactCrossover
from symgp.operators.lexicase import EpsilonLexicase
from symgp.operators.plain_graft import plain_graft
from symgp.operators.point_mutation import PointMutation
from symgp.operators.reproduction import reproduction
from symgp.operators.selection import Tournament, proportional, uniform
from symgp.operators.semantic_approximation import SemanticApproximation, SubtreeApproximation
from symgp.operators.semantic_tournament import SemanticTournament
from symgp.operators.similarity_crossover import SemanticsAwareCrossover, SimilarityCrossover
from symgp.operators.subtree_crossover import subtree_crossover
from symgp.operators.subtree_geometric_crossover import SubtreeGeometricCrossover
from symgp.operators.subtree_mutation import SubtreeMutation
from symgp.operators.trimming import trim, unwrap

# A "move" belongs to the default search: its children are starting points for a fit.
Kind = Literal["crossover", "mutation", "move", "selection", "population_step"]

INVARIANTS = {
    "geometric": "the child's outputs lie on the segment between its parents'",
    "no_worse": "the child's squared error is at most that of its better parent",
    "keeps_parity": "the child has every parity that the rules prove for all its parents",
    "keeps_monotonicity": "the child has every direction that the rules prove for all its parents",
    "keeps_values": "the child's outputs are its first parent's",
    "shrinks": "the child is smaller than its first parent, or is that parent",
    "high_impact": "the cut is in the upper half of the first parent's sites by impact",
    "low_impact": "the cut is in the lower half of the first parent's sites by impact",
}


@dataclass(frozen=True)
class Entry:
    """An entry is an operator with its name, its role, and what may be expected of it.

    `parents` is how many it takes, or 0 for what acts on a population. Without `within_limits`,
    children may be past the language until they are fitted and pruned. With `keeps_state`, they
    also depend on earlier calls in the same context.
    """

    name: str
    operator: Any
    kind: Kind
    parents: int
    invariants: frozenset[str] = frozenset()
    within_limits: bool = True
    keeps_state: bool = False


def _crossover(name: str, operator: Any, *invariants: str) -> Entry:
    return Entry(name, operator, "crossover", 2, frozenset(invariants))


def _mutation(name: str, operator: Any, *invariants: str) -> Entry:
    return Entry(name, operator, "mutation", 1, frozenset(invariants))


_KEEPS_SHAPE = ("keeps_parity", "keeps_monotonicity")
_KEEPS_VALUES = frozenset({"keeps_values"})

CATALOGUE: dict[str, Entry] = {
    entry.name: entry
    for entry in (
        _crossover("subtree", subtree_crossover),
        _crossover("iac", ImpactCrossover()),
        _crossover("iac_high", ImpactCrossover(0.0), "high_impact"),
        _crossover("iac_low", ImpactCrossover(math.inf), "low_impact"),
        _crossover("context_aware", context_aware_crossover),
        _crossover("sac", SemanticsAwareCrossover()),
        _crossover("ssc", SimilarityCrossover()),
        _crossover("klx", BroodCrossover()),
        _crossover("competent", BroodCrossover(competent=True)),
        _crossover("gsgp", geometric.geometric_crossover, "geometric", *_KEEPS_SHAPE),
        _crossover("dgx", geometric.deterministic_crossover, "no_worse", "keeps_parity"),
        _crossover("ssgx", SubtreeGeometricCrossover()),
        _crossover("agx", semantic_backpropagation.approximately_geometric_crossover),
        _crossover("angle", angle_driven.perpendicular_crossover),
        _crossover("gppde", derivative_crossover),
        _crossover("trait_keeping", trait_keeping_crossover, *_KEEPS_SHAPE),
        _mutation("subtree_mutation", SubtreeMutation()),
        _mutation("point", PointMutation()),
        _mutation("hoist", hoist_mutation, "shrinks"),
        _mutation("gsgp_mutation", geometric.GeometricMutation()),
        _mutation("rdo", semantic_backpropagation.random_desired_operator),
        _mutation("angle_mutation", angle_driven.random_segment_mutation),
        _mutation("graft", plain_graft),
        _mutation("approximation", SubtreeApproximation(), "shrinks"),
        _mutation("reproduction", reproduction, "keeps_values", "no_worse", *_KEEPS_SHAPE),
        Entry("add_graft", graft.AddGraft(), "move", 1, keeps_state=True),
        Entry("scale_graft", graft.ScaleGraft(), "move", 1, keeps_state=True),
        Entry("exponent_graft", graft.ExponentGraft(), "move", 1, keeps_state=True),
        Entry("replace_graft", graft.ReplaceGraft(), "move", 1, keeps_state=True),
        Entry("reshape_graft", graft.ReplaceGraft(reshape=True), "move", 1),
        Entry("collapse_graft", graft.CollapseGraft(), "move", 1),
        Entry("change_exponent", change_exponent, "move", 1),
        Entry("trim", trim, "move", 1),
        Entry("unwrap", unwrap, "move", 1),
        Entry("saturate", loosening.saturate, "move", 1, within_limits=False),
        Entry("free_powers", loosening.free_powers, "move", 1, _KEEPS_VALUES, False),
        Entry("free_sum", loosening.free_sum, "move", 1, _KEEPS_VALUES, False),
        Entry("free_factors", loosening.free_factors, "move", 1, _KEEPS_VALUES, False),
        Entry("tournament", Tournament(), "selection", 0),
        Entry("roulette", proportional, "selection", 0),
        Entry("uniform", uniform, "selection", 0),
        Entry("lexicase", EpsilonLexicase(), "selection", 0),
        Entry("semantic_tournament", SemanticTournament(), "selection", 0),
        Entry("angle_selection", angle_driven.AngleSelection(), "selection", 0),
        Entry("semantic_approximation", SemanticApproximation(), "population_step", 0),
        Entry("equivalence_classes", one_of_each_class, "population_step", 0),
    )
}


def names_of(kind: Kind) -> list[str]:
    """The names that can fill a role. A mutation can stand in for crossover, ignoring the mate."""
    kinds = ("crossover", "mutation") if kind == "crossover" else (kind,)
    return [name for name, entry in CATALOGUE.items() if entry.kind in kinds]


def resolve(kind: Kind, choice: Any) -> Any:
    """The operator that a name stands for in a role; a callable stands for itself.

    >>> resolve("crossover", "SSC")
    SimilarityCrossover(low=0.0001, high=0.4, tries=12)
    """
    if callable(choice):
        known = next((entry for entry in CATALOGUE.values() if entry.operator == choice), None)
        if isinstance(choice, type):
            raise TypeError(f"{kind} must be an instance, such as {choice.__name__}(), not a class")
        if known and known.name not in names_of(kind) and known.kind != "move":
            raise ValueError(f"{known.name!r} is a {known.kind}, and cannot be the {kind}")
        return choice
    if not isinstance(choice, str):
        raise TypeError(f"{kind} must be callable or a name, not {choice!r}")
    names, wanted = names_of(kind), choice.strip().lower().replace("-", "_")
    for name in (wanted, f"{wanted}_{kind}"):  # As a mutation, "gsgp" is "gsgp_mutation".
        if name in names:
            return CATALOGUE[name].operator
    raise ValueError(f"unknown {kind} {choice!r}; choose from {', '.join(names)}")
