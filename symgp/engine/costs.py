"""The price of each event: seconds for the event itself, for each item and for each value.

`papers/benchmarks/calibrate.py` measures the prices and rewrites this table. A search adds them up
and never times itself, so a seed gives the same result on a slow machine as on a fast one.
"""

from symgp.semantics.meter import Event

PRICES: dict[Event, tuple[float, float, float]] = {
    # Fitting constants.
    Event.KERNEL_FIT: (5e-6, 6e-8, 1.5e-9),
    Event.NUMPY_CALL: (0, 1.5e-5, 1e-8),
    Event.PARAMETRIC_PASS: (0, 2e-5, 1e-8),
    # The bank and its donors.
    Event.BANK_BUILT: (2e-3, 1.5e-6, 0),
    Event.DONORS_BUILT: (3e-4, 0, 1.2e-8),
    Event.SHAPES_BUILT: (1e-4, 0, 2e-9),
    Event.LIBRARY_BUILT: (5e-3, 0, 0),
    Event.LIBRARY_PROVED: (2e-2, 0, 0),
    Event.LIBRARY_SEARCH: (4e-5, 0, 5e-10),
    Event.LIBRARY_CHOICE: (6e-5, 0, 2e-9),
    Event.SAFETY_PROOF: (0, 4e-5, 0),
    # Taylor analysis and linear algebra.
    Event.TAYLOR_FIT: (0, 5e-3, 1e-9),
    Event.REDUCTION_TEST: (1.5e-2, 0, 0),
    Event.SPARSE_SOLVE: (5e-4, 0, 8e-9),
    Event.MONOMIAL_SOLVE: (2e-4, 0, 1.5e-10),
    Event.RELATION_PRUNED: (4e-4, 0, 3e-10),
    Event.OFFSET_PRODUCT: (5e-3, 0, 0),
    Event.SUBSPACES_PRUNED: (0, 2e-5, 0),
    # Operators.
    Event.TRIAL: (3e-6, 8e-7, 4e-10),
    Event.GRAFT: (1.5e-4, 3e-5, 2.5e-10),
    Event.PLAIN_GRAFT: (8e-5, 0, 0),
    Event.TRIM: (4e-5, 0, 0),
    Event.EXPONENT_CHANGE: (1e-4, 0, 0),
    Event.POINT_MUTATION: (1e-5, 0, 0),
    Event.SEMANTIC_APPROXIMATION: (5e-5, 0, 0),
    Event.BACKPROPAGATION: (4e-5, 1.5e-5, 0),
    Event.IMPACT_RANKING: (0, 1.5e-6, 5e-10),
    Event.DERIVATIVE_CROSSOVER: (6e-5, 0, 8e-9),
    Event.SIMILARITY_TEST: (1e-5, 0, 1e-9),
    Event.SUBTREE_GEOMETRIC_CROSSOVER: (1.8e-4, 0, 0),
    Event.ILLEGAL_CHILDREN: (0, 6e-7, 0),
    Event.GEOMETRIC_SUM: (0, 1.5e-5, 2e-9),
    Event.SUBSPACE_TREE: (0, 3e-5, 0),
    Event.FEATURE_TEST: (0, 4e-5, 0),
    Event.RECOMBINATION_TRY: (0, 1e-5, 0),
    Event.OUTPUTS_GATHERED: (0, 2e-6, 0),
    Event.OUTPUTS_SAMPLED: (0, 1e-5, 0),
    Event.LEXICASE_SETUP: (0, 0, 4e-8),
    Event.LEXICASE_ROUND: (2e-5, 0, 1.2e-8),
    Event.SEMANTIC_TOURNAMENT: (0, 0, 2e-8),
    Event.ANGLE_SELECTION: (0, 0, 2e-9),
    Event.EQUIVALENCE_CLASSES: (0, 3e-6, 1e-8),
    # The default search.
    Event.CHILD_BRED: (6e-5, 0, 0),
    Event.CHILD_REBUILT: (6e-5, 0, 0),
    Event.SHAPE_TEST: (4e-4, 0, 0),
    Event.EPISODE: (5e-3, 0, 0),
    Event.FORMULA_EVALUATED: (0, 3e-6, 2e-9),
    Event.FORMULA_PROMOTED: (1e-3, 2e-5, 1e-8),
    Event.STRICT_REFIT: (0, 5e-5, 1e-8),
    Event.POLE_CHECK: (1e-3, 0, 0),
    Event.RESIDUAL_TEST: (3e-3, 0, 0),
    # The published methods.
    Event.TREE_SCORED: (2e-5, 2e-6, 1.4e-8),
    Event.TREE_REPEATED: (1e-5, 0, 0),
    Event.TREE_FITTED: (2e-4, 0, 0),
    Event.ADFS_INLINED: (4e-5, 2e-6, 0),
    Event.GENES_READ: (0, 6e-6, 0),
    Event.CELLS_SCORED: (0, 4.5e-5, 2e-8),
    Event.FOUNDER_PROVED: (1.5e-4, 0, 0),
    Event.SUM_SCORED: (2.8e-5, 1e-8, 6e-9),
    Event.SUM_WRITTEN: (0, 5e-6, 0),
    # Classification and features.
    # Exact mathematics.
    Event.DEPENDENCY_SEARCH: (6e-5, 0, 3.5e-7),
    Event.DIFFERENCE_TABLE: (0, 0, 3e-7),
    Event.FORMULA_BANK: (0, 1e-6, 4e-5),
    Event.FUNCTION_BANK: (0, 7e-6, 0),
    Event.BANK_PASS: (3e-4, 9e-8, 0),
    Event.FORMULA_SOLVED: (2e-3, 0, 0),
    Event.FUNCTION_SOLVED: (4e-3, 0, 0),
    Event.SERIES_TRANSFORMED: (2e-3, 0, 0),
    Event.SERIES_EXPANDED: (0, 2e-3, 0),
    Event.LATTICE_REDUCTION: (6e-5, 1.2e-5, 1.6e-9),
    Event.NUMBER_TABLES: (0, 1.3e-6, 0),
}
