"""Regression by tree GP: the methods "gp" and "iac"."""

from __future__ import annotations

from dataclasses import replace

from symgp.algebra.language import Limits
from symgp.engine.checkpoints import Mark
from symgp.engine.loop import Algorithm
from symgp.engine.stop_reason import StopReason
from symgp.methods.geometric_gp import GeometricGP, WeightedSumGP, breeds_only_sums, is_growing
from symgp.methods.options import GPOptions
from symgp.methods.plain_search import PlainSearch
from symgp.methods.tree_gp import TreeGP
from symgp.operators.context import Context
from symgp.search.formula_search import Given
from symgp.semantics.tolerance import EXACT_ERROR

# Geometric operators only ever add terms, and the usual limit would soon turn away every child.
_GEOMETRIC_LIMITS = Limits(max_size=10_000, max_depth=19)
# Weighted sums keep the outputs of every member and term; members may have this many in all.
_MOST_OUTPUTS = 1 << 24


class TreeSearch(PlainSearch):
    """This search runs tree GP, on weighted sums where all its operators allow that."""

    default_options = GPOptions()

    @classmethod
    def with_defaults(cls, settings: Given) -> Given:
        if settings.limits is None and is_growing(settings.options or cls.default_options):
            return replace(settings, limits=_GEOMETRIC_LIMITS)
        return settings

    def make_algorithm(self) -> Algorithm:
        task, options = self.task, self.options
        context = Context(task.language, task.data, loss=task.plain_loss, meter=self.budget)
        if not is_growing(options):
            return TreeGP(options, context)
        outputs_fit = options.population_size * len(task.data) <= _MOST_OUTPUTS
        # Rules and nesting limits can be checked only on an expression.
        is_free = task.language.rule is None and not task.language.limits.nesting
        if task.plain_loss is None and is_free and outputs_fit and breeds_only_sums(options):
            return WeightedSumGP(options, context, self.budget)
        return GeometricGP(options, context)

    def run(self, mark: Mark) -> StopReason:
        if not isinstance(self.algorithm, WeightedSumGP):
            return super().run(mark)
        # Weighted sums mean nothing without their basis, so they have no place to go on from.
        good_enough = max(self.target_error, EXACT_ERROR)
        return self.algorithm.run(self.rng, self.observe, good_enough, lambda: mark(None))


class ImpactAwareSearch(TreeSearch):
    """This is the tree search whose default crossover is the impact-aware one."""

    @classmethod
    def with_defaults(cls, settings: Given) -> Given:
        options = settings.options or cls.default_options
        options = replace(options, crossover=options.crossover or "iac")
        return super().with_defaults(replace(settings, options=options))
