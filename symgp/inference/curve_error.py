"""How far the true curve may lie from a formula, if the formula's form is right.

The formula is linearised in its constants. Under noise those include the numbers that are shown as
exact, since 3/2 may stand for 1.529, and the constants that it is written without: an offset that
was pruned, or an exponent that was taken for 1. Each of the latter is either absent or too small to
have been noticed, and counts by the posterior probability that it is there.

What is kept is a square root of the constants' mean squared error about the formula as shown. It
needs no rows to be used, and loses half as many digits as a covariance matrix would.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.packing import reduce_verbatim
from symgp.algebra.sites import Path, walk
from symgp.fitting.parameters import Parametric
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models import NoiseModel
from symgp.inference.step_gaps import Gap, gaps_of, jumps_in
from symgp.inference.uncertainty import NoiseScale
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.impact import backpropagate
from symgp.semantics.values import Values, values_by_name

# A constant is a way to change the value v at some sites: to v*(1 + c), v + c or v*|v|**c.
SCALE, OFFSET, EXPONENT = "scale", "offset", "exponent"
Direction = tuple[str, tuple[Path, ...]]

# The prior probability that the formula lacks one of the constants that it could have.
_CHANCE_OF_OMISSION = 0.5
# Such a constant is within about so many standard errors of zero, or it would have been kept,
_UNNOTICED = 3.0
# and changes its site by no more than about this share, or the form would be another.
_LARGEST_OMISSION = 0.3
# These exponents are nearly always meant; any other may as well be a rounded one.
_COMMON_EXPONENTS = (-2, -1, 2)
# A constant of which the others leave less than this share only repeats them.
_REDUNDANT = 1e-11
_NO_NOISE = NoiseEstimate("additive", math.inf)


@dataclass(frozen=True, eq=False)
class CurveError:
    """A curve error is the uncertainty of a formula's values, and the noise about them.

    `form` is the formula, with the `parameters` as symbols if it has named ones. `root` has a row
    for each of the `directions`, and times its transpose is their mean squared error. `noise`
    allows for the constants fitted, and its size has `degrees_of_freedom`. The defaults are those
    of a formula that holds exactly. `gaps` are those between rows in which its steps lie.
    """

    form: sympy.Expr
    parameters: tuple[tuple[str, float], ...] = ()
    directions: tuple[Direction, ...] = ()
    root: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    degrees_of_freedom: float = math.inf
    noise: NoiseEstimate = _NO_NOISE
    gaps: tuple[Gap, ...] = ()

    __reduce__ = reduce_verbatim

    @np.errstate(all="ignore")
    def deviations(self, names: Sequence[str], columns: np.ndarray) -> np.ndarray:
        """The standard error of the formula's value at each point; infinite if no row was spare."""
        if not self.degrees_of_freedom:
            return np.full(columns.shape[1], math.inf)
        if not self.directions:
            return np.zeros(columns.shape[1])
        node, parameters = InternTable().intern(self.form), dict(self.parameters)
        if parameters:
            changes = _named_changes(node, parameters, names, columns, self.directions)
        else:
            changes = _changes(node, _values_of(self.form, {}, names, columns), self.directions)
        return _norms((self.root.T @ changes).T)

    @np.errstate(all="ignore")
    def jumps(self, names: Sequence[str], columns: np.ndarray) -> list[np.ndarray]:
        """For each level of a step, the way there at the points in its gap, and elsewhere 0."""
        if not self.gaps:
            return []
        values = _values_of(self.form, dict(self.parameters), names, columns)
        return jumps_in(self.gaps, self.form, values)

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls,
        form: sympy.Expr,
        fitted: Fitted,
        noise: NoiseModel,
        *,
        parameters: Mapping[str, float] | None = None,
        is_settled: bool = False,
        unit: float = 1.0,
    ) -> CurveError:
        """The error of a form whose values, over `unit`, are those that are `fitted`.

        With `parameters`, only those are uncertain. If the form `is_settled`, only its floats are.
        """
        node, data = InternTable().intern(form), fitted.data
        values = _values_of(form, parameters or {}, data.names, data.columns)
        free = _floats(node) if parameters is None else _places(node, parameters)
        omitted: list[Direction] = []
        if parameters is None and not is_settled:
            for direction, is_free in _hidden_constants(node):
                (free if is_free else omitted).append(direction)
        if parameters:
            changes = _named_changes(node, parameters, data.names, data.columns, free)
        else:
            changes = _changes(node, values, [*free, *omitted])
        changes = noise.whitened(fitted, changes / unit)
        root, basis = _inverse_root(changes[: len(free)])
        inflation, freedom = NoiseScale.of(fitted, noise, len(basis))
        named = tuple((parameters or {}).items())
        if inflation == math.inf:
            return cls(form, named, degrees_of_freedom=0.0)
        factor = math.sqrt(data.repeats) / inflation
        changes, root = changes * factor, root / factor
        residuals = noise.whitened(fitted, _working_residuals(fitted, noise)[None])[0] * factor
        # Rounding has moved the formula from the best fit, and that distance is an error too.
        columns = [root, (root @ (basis @ residuals))[:, None]]
        own = np.vstack([np.hstack(columns), np.zeros((len(omitted), root.shape[1] + 1))])
        limits = _largest_changes(node, values, omitted)
        extra = _omissions(changes[len(free) :], limits, residuals, root, basis)
        whole = np.hstack([own, extra])
        used = np.flatnonzero(whole.any(axis=1))
        directions = tuple([*free, *omitted][place] for place in used)
        size = _inflated(noise.estimate(fitted), inflation).scaled(unit)
        gaps = gaps_of(node, values, ~noise.outliers(fitted), parameters)
        return cls(form, named, directions, whole[used], freedom, size, gaps)


def _inflated(noise: NoiseEstimate, inflation: float) -> NoiseEstimate:
    if noise.kind == "stated":  # Its size is already that of the stated errors, at the least.
        inflation = max(noise.factor * inflation, 1) / max(noise.factor, 1)
    return replace(
        noise,
        additive=noise.additive * inflation,
        relative=noise.relative * inflation,
        per_count=noise.per_count * inflation**2,
    )


def _working_residuals(fitted: Fitted, noise: NoiseModel) -> np.ndarray:
    """The residuals in the target's units, on the scale where the noise has a mean of zero."""
    standardised, derivatives = noise.standardised(fitted)
    return np.where(derivatives > 0, standardised / derivatives, 0.0)


def _floats(node: Interned) -> list[Direction]:
    """A direction for each float. One that stands in several places, with either sign, is one."""
    groups: dict[float, list[Path]] = {}
    for path, site in walk(node):
        if isinstance(site.value, float):
            groups.setdefault(abs(site.value), []).append(path)
    return [(SCALE, tuple(paths)) for paths in groups.values()]


def _places(node: Interned, parameters: Mapping[str, float]) -> list[Direction]:
    symbols = [(path, site.expr.name) for path, site in walk(node) if site.expr.is_Symbol]
    return [(OFFSET, tuple(p for p, name in symbols if name == wanted)) for wanted in parameters]


def _hidden_constants(
    node: Interned, path: Path = (), parent: Any = None
) -> Iterator[tuple[Direction, bool]]:
    """The constants that are not floats, each with whether it surely was fitted."""
    if node.expr.is_number:
        if not isinstance(node.value, float):
            yield (OFFSET if node.value == 0 else SCALE, (path,)), node.value != -1
        return
    is_outer_term = not path or (parent is Add and len(path) == 1)
    if node.head is not Add and parent not in (Mul, Pow):
        yield (SCALE, (path,)), is_outer_term
    if parent is not Add:
        yield (OFFSET, (path,)), False
    degree = node.args[1].value if node.head is Pow else None
    if degree is not None and not isinstance(degree, float):
        yield (EXPONENT, (path,)), degree not in _COMMON_EXPONENTS
    if node.expr.is_Symbol and parent is not Pow:
        yield (EXPONENT, (path,)), False
    for index, arg in enumerate(node.args if degree is None else node.args[:1]):
        yield from _hidden_constants(arg, (*path, index), node.head)


def _values_of(
    form: sympy.Expr, parameters: Mapping[str, float], names: Sequence[str], columns: np.ndarray
) -> Values:
    fixed = np.outer(list(parameters.values()), np.ones(columns.shape[1]))
    return values_by_name(form, [*names, *parameters], np.vstack([columns, fixed]))


def _changes(node: Interned, values: Values, directions: Sequence[Direction]) -> np.ndarray:
    """The formula's derivative in each direction, on each row; zero where it has none."""
    changes = np.zeros((len(directions), len(values.vector(node))))
    if not directions:
        return changes
    sites = {path: (site, impact) for path, site, impact in backpropagate(node, values)}
    for change, (kind, paths) in zip(changes, directions, strict=True):
        for site, impact in map(sites.__getitem__, paths):
            value = values.of(site)
            step = 1.0 if kind == OFFSET else value
            change += impact * (step * np.log(np.abs(value)) if kind == EXPONENT else step)
    return np.where(np.isfinite(changes), changes, 0.0)


def _named_changes(
    node: Interned,
    parameters: Mapping[str, float],
    names: Sequence[str],
    columns: np.ndarray,
    directions: Sequence[Direction],
) -> np.ndarray:
    """The changes by named parameters, which unlike a search's floats may lead to overflow."""
    if not columns.shape[1]:
        return np.zeros((len(directions), 0))
    ones, places = np.ones(columns.shape[1]), _places(node, parameters)
    rows = Dataset(tuple(map(sympy.Symbol, names)), columns, ones, ones)
    model = Parametric(node.expr, list(map(sympy.Symbol, parameters)), rows)
    jacobian = model.jacobian(np.array(list(parameters.values())))
    return jacobian[[places.index(direction) for direction in directions]]


def _largest_changes(node: Interned, values: Values, omitted: Sequence[Direction]) -> np.ndarray:
    """How large each omitted constant could be. An offset is measured by its site's range."""
    sites = dict(walk(node))
    ranges = [np.ptp(values.of(sites[p[0]])) if kind == OFFSET else 1.0 for kind, p in omitted]
    return _LARGEST_OMISSION * np.nan_to_num(ranges, posinf=0.0)


def _inverse_root(changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A square root of the covariance, and an orthonormal basis of what the constants can do."""
    if not len(changes):
        return np.zeros((0, 0)), changes
    norms = _norms(changes)
    norms[norms == 0] = math.inf
    left, sizes, basis = np.linalg.svd(np.nan_to_num(changes / norms[:, None]), full_matrices=False)
    kept = sizes > _REDUNDANT
    return left[:, kept] / sizes[kept] / norms[:, None], basis[kept]


def _omissions(
    changes: np.ndarray,
    limits: np.ndarray,
    residuals: np.ndarray,
    root: np.ndarray,
    basis: np.ndarray,
) -> np.ndarray:
    """A column of the root for each omitted constant that the free ones cannot stand in for.

    At most one is there, with a Gaussian prior. The free constants move to make up for it.
    """
    overlaps = changes @ basis.T
    left = changes - overlaps @ basis
    sizes = _norms(left)
    is_new = (sizes > math.sqrt(_REDUNDANT) * _norms(changes)) & (limits > 0)
    if not is_new.any():
        return np.zeros((len(root) + len(changes), 0))
    sizes = sizes[is_new]
    scores = left[is_new] @ residuals / sizes
    variances = 1 / (_UNNOTICED**-2 + (limits[is_new] * sizes) ** -2)
    shrinkage = variances / (1 + variances)
    prior_odds = _CHANCE_OF_OMISSION / (1 - _CHANCE_OF_OMISSION) / len(sizes)
    log_odds = math.log(prior_odds) + 0.5 * (shrinkage * scores**2 - np.log1p(variances))
    probabilities = np.exp(log_odds - np.logaddexp.reduce([0.0, *log_odds]))
    mean_squares = probabilities * shrinkage * (1 + shrinkage * scores**2)
    moves = np.vstack([-root @ overlaps[is_new].T, np.eye(len(changes))[:, is_new]])
    return moves * (np.sqrt(mean_squares) / sizes)


def _norms(rows: np.ndarray) -> np.ndarray:
    """The length of each row, without squares that could overflow."""
    largest = np.abs(rows).max(axis=1, initial=1e-300, keepdims=True)
    return largest[:, 0] * np.linalg.norm(rows / largest, axis=1)
