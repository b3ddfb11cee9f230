"""Counting what a search does, so that its work can be limited without reading a clock.

Code that does something costly counts an `Event` on the meter that it was given, just after doing
it. The engine's `Budget` is the meter that puts a price on each, from `engine.costs`.
"""

from __future__ import annotations

from enum import StrEnum, auto
from weakref import WeakValueDictionary


class Event(StrEnum):
    """A kind of step that takes a search's time."""

    # Building expressions; an item is a node of the arguments.
    SYMPY_CALL = auto()  # A shape that the builder leaves to SymPy's constructors.
    SYMPY_SIGNS = auto()  # A minimum, maximum or magnitude, where SymPy reasons about signs.

    # Fitting constants.
    KERNEL_FIT = auto()  # A fit by the compiled kernel; an item is one pass over one node.
    NUMPY_CALL = auto()  # The same if it calls back to NumPy for a function; an item is a call.
    PARAMETRIC_PASS = auto()  # One evaluation of a formula in named parameters, node by node.

    # The bank and its donors.
    BANK_BUILT = auto()  # Enumerating a bank; an item is an entry.
    DONORS_BUILT = auto()  # Tabulating a bank's entries as donors.
    SHAPES_BUILT = auto()  # Tabulating one block of standard shapes.
    SHAPES_SCANNED = auto()  # Tabulating all standard shapes of one core; an item is a shape.
    LIBRARY_BUILT = auto()  # Tabulating the semantic operators' library.
    LIBRARY_PROVED = auto()  # Proving which of the library's trees are safe around the rows.
    LIBRARY_SEARCH = auto()  # Finding the library's best tree for one value on each row.
    LIBRARY_CHOICE = auto()  # The same, where a row has several values to choose from.
    SAFETY_PROOF = auto()  # An interval proof that a formula is safe; an item is a node.

    # Taylor analysis and linear algebra.
    TAYLOR_FIT = auto()  # Polynomial fits, as items; values are rows times terms squared.
    REDUCTION_TEST = auto()  # The quick polynomial fit that tests a change of variables.
    ASSEMBLY_STEP = auto()  # Normal equations of an assembly; values are rows times size squared.
    PERIODOGRAM = auto()  # Powers in one core; an item is a phasor, and a value a product.
    PRODUCTS_SCREENED = auto()  # Overlaps of a residual with products, as items, on all rows.
    SPARSE_SOLVE = auto()  # One sparse solution among a table's entries.
    MONOMIAL_SOLVE = auto()  # One QR factorisation of a table of monomials.
    RELATION_PRUNED = auto()  # Pruning the relation that it shows.
    OFFSET_PRODUCT = auto()  # One search for a product of two entries plus a number.
    SUBSPACES_PRUNED = auto()  # Pruning Taylor GP's sub-spaces; an item is one that is kept.

    # Operators; an item is a node or a member unless a comment says otherwise.
    TRIAL = auto()  # Candidates that an operator made, ran on the rows and discarded.
    GRAFT = auto()  # An impact-guided graft; an item is a block of donors.
    PLAIN_GRAFT = auto()
    TRIM = auto()
    EXPONENT_CHANGE = auto()
    POINT_MUTATION = auto()
    SEMANTIC_APPROXIMATION = auto()
    BACKPROPAGATION = auto()  # Desired outputs at a site; an item is a step of its path.
    IMPACT_RANKING = auto()
    DERIVATIVE_CROSSOVER = auto()
    SIMILARITY_TEST = auto()
    SUBTREE_GEOMETRIC_CROSSOVER = auto()
    ILLEGAL_CHILDREN = auto()  # Children that were built and then refused by the language.
    GEOMETRIC_SUM = auto()  # A weighted sum of parents; an item is a term.
    SUBSPACE_TREE = auto()
    FEATURE_TEST = auto()  # Reading the parity and monotonicity of parents.
    RECOMBINATION_TRY = auto()
    OUTPUTS_GATHERED = auto()  # Looking up a population's outputs.
    OUTPUTS_SAMPLED = auto()  # Computing a population's outputs on a sample of the rows.
    LEXICASE_SETUP = auto()
    LEXICASE_ROUND = auto()
    SEMANTIC_TOURNAMENT = auto()
    ANGLE_SELECTION = auto()
    EQUIVALENCE_CLASSES = auto()

    # The default search.
    CHILD_BRED = auto()  # Making a child and finding its skeleton.
    CHILD_REBUILT = auto()  # Turning a fitted plan back into an expression.
    SHAPE_TEST = auto()  # The quick test of a declared parity, direction or bound.
    EPISODE = auto()  # Setting up an episode.
    FORMULA_EVALUATED = auto()  # A first look at a proposed formula on the search's rows.
    FORMULA_PROMOTED = auto()  # Refitting and appraising it, apart from the kernel's work.
    STRICT_REFIT = auto()  # Refitting it without new constants.
    POLE_CHECK = auto()
    RESIDUAL_TEST = auto()  # Testing the best formula's residuals for structure.

    # The published methods.
    TREE_SCORED = auto()  # Breeding and scoring a new tree; an item is a level of its depth.
    TREE_REPEATED = auto()  # Breeding a tree that has been scored before.
    TREE_FITTED = auto()  # Breeding a tree of Taylor GP and laying it out for the kernel.
    ADFS_INLINED = auto()  # Writing out a program's ADFs; an item is a node.
    GENES_READ = auto()  # Breeding and reading a chromosome; an item is a gene.
    CELLS_SCORED = auto()  # Building and scoring new cells.
    FOUNDER_PROVED = auto()  # Proving a founder of geometric GP safe.
    SUM_SCORED = auto()  # Breeding and scoring a weighted sum; an item is a term.
    SUM_WRITTEN = auto()  # Writing a weighted sum as an expression; an item is a node.

    # Classification and features.
    LIKELIHOOD_EVALUATED = auto()  # The likelihood at one step of a fit; a value is a score.
    HESSIAN_FACTORISED = auto()  # An item is an entry of the design; a value, a product.
    TERM_DESCRIBED = auto()  # Evaluating a new term, and measuring its length.
    MODEL_PROPOSED = auto()  # Looking a model up among those fitted before.
    MODEL_FITTED = auto()  # Setting a fit up and writing it out; an item is an entry.
    MODEL_EVALUATED = auto()  # A parent's scores and likelihood.
    TERM_BANK_BUILT = auto()  # Enumerating and tabulating the bank of candidate terms.
    TERM_MULTIPLES = auto()  # Tabulating a term times each column.
    TERM_SHAPES = auto()  # Tabulating the shapes of a column.
    TERM_INTERACTIONS = auto()  # Testing all products of two columns.
    TERMS_SCREENED = auto()  # An item is an entry of the table; a value, a product.
    TERMS_RANKED = auto()  # Setting up one ranking of candidate terms.
    SCORE_VARIED = auto()  # Setting up a working problem for an operator.
    IDLE_MOVE = auto()  # A local search that found nothing to fit.
    CELLS_CORRELATED = auto()  # Scoring a chromosome's cells as features.
    CELLS_FINISHED = auto()  # The last fit and rounding of cells; an item is a score.
    FEATURES_FINISHED = auto()  # Completing and rounding features; an item is a feature.

    # Exact mathematics.
    DEPENDENCY_SEARCH = auto()  # Row reduction modulo a prime; values are the terms squared.
    DIFFERENCE_TABLE = auto()  # A sequence's forward differences; values are the terms squared.
    FORMULA_BANK = auto()  # Tabulating formulas in n; an item is a product, and a value an atom.
    FUNCTION_BANK = auto()  # Tabulating products of power series; an item is a product.
    BANK_PASS = auto()  # One search of such a bank for a pair; an item is a product.
    FORMULA_SOLVED = auto()  # Solving for the coefficients of a formula from the bank.
    FUNCTION_SOLVED = auto()  # The same for a function.
    SERIES_TRANSFORMED = auto()  # The logarithm, reciprocal and so on of a power series.
    SERIES_EXPANDED = auto()  # Expanding the terms of a closed form; an item is a term.
    LATTICE_REDUCTION = auto()  # One search for an integer relation; an item is a number.
    NUMBER_TABLES = auto()  # The tables of a search from both ends; an item is an entry.


class Meter:
    """A meter is told of events and of scored candidates. This base class keeps no record."""

    def count(self, event: Event, items: float = 0, values: float = 0) -> None:
        """Note one event, which handled so many `items` in Python and `values` in arrays."""

    def count_evaluations(self, number: int, size: float, repeat: bool = False) -> None:
        """Note that so many candidates of this size were scored, or met again if `repeat`."""

    def postpone(self, seconds: float) -> None:
        """Put back the deadline, if there is one."""


UNMETERED = Meter()
# All the meters of this process that may have a deadline, by their ids.
TIMED: WeakValueDictionary[int, Meter] = WeakValueDictionary()


def excuse(seconds: float) -> None:
    """Put back every deadline, since the whole process has spent this long on compiling."""
    for meter in list(TIMED.values()):
        meter.postpone(seconds)
