"""gplearn, Operon and PySR as methods for the runner. Each returns the formula that it picks.

Each imports its library when called, and nothing imports symgp, so that any one of them can run
in an environment of its own.
"""

import math
import re
import tempfile
import time
import warnings

import numpy as np

# A mean squared error of this share of the target's variance ends a search early. Single
# precision, which Operon and PySR use, reaches it.
SOLVED = 1e-11


def fit_operon(X: list, y: list, max_time: float, seed: int) -> str:
    """NSGA-II on error and length, with Levenberg-Marquardt constants; picked by Operon's MDL."""
    from pyoperon.sklearn import SymbolicRegressor

    deadline = time.perf_counter() + max_time
    inputs, target = np.array(X), np.array(y)
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrt,exp,log,sin,cos,tanh,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        population_size=500,
        max_length=30,
        generations=10,
        max_evaluations=10**9,
        epsilon=SOLVED,
        uncertainty=[1e-5 * target.std()],
        warm_start=True,
    )
    # Operon has no stopping rule of its own, so it runs ten generations at a time.
    rng = np.random.default_rng(seed)
    solved_length = math.inf
    while (remaining := deadline - time.perf_counter()) > 0:
        model.set_params(max_time=math.ceil(remaining), random_state=rng).fit(inputs, target)
        error = min(member["mean_squared_error"] for member in model.pareto_front_)
        # Its description length needs the noise level: the best residual so far estimates it.
        model.set_params(uncertainty=[max(math.sqrt(error), 1e-5 * target.std())])
        if error < SOLVED * target.var():
            if model.stats_["model_length"] >= solved_length:
                break  # solved, and no longer shrinking
            solved_length = model.stats_["model_length"]
    names = [f"x{i}" for i in range(inputs.shape[1])]
    text = model.get_model_string(model.model_, precision=50, names=names).replace("^", "**")
    return re.sub(r"\d+\.\d+", lambda number: str(np.float32(number[0])), text)


def fit_pysr(X: list, y: list, max_time: float, seed: int) -> str:
    """PySR's defaults, with its BFGS constants, in one process; picked by its rule "best"."""
    from pysr import PySRRegressor

    target = np.array(y)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        model = PySRRegressor(
            binary_operators=["+", "-", "*", "/"],
            unary_operators=["square", "sqrt", "exp", "log", "sin", "cos"],
            maxsize=30,
            niterations=10**6,
            timeout_in_seconds=float(max_time),
            early_stop_condition=float(SOLVED * target.var()),
            procs=0,
            multithreading=False,
            deterministic=True,
            random_state=seed,
            equation_file=f"{folder}/front.csv",
            update=False,
            progress=False,
            verbosity=0,
        )
        return str(model.fit(np.array(X), target).sympy())


def fit_gplearn(X: list, y: list, max_time: float, seed: int) -> str:
    """gplearn's defaults, a generation at a time; it picks the last generation's best."""
    from gplearn.functions import make_function
    from gplearn.genetic import SymbolicRegressor

    deadline = time.perf_counter() + max_time
    inputs, target = np.array(X), np.array(y)
    exp = make_function(
        function=lambda x: np.exp(np.minimum(x, 100.0)), name="exp", arity=1, wrap=False
    )
    model = SymbolicRegressor(
        function_set=["add", "sub", "mul", "div", "sqrt", "log", "sin", "cos", exp],
        const_range=(-5.0, 5.0),
        parsimony_coefficient=0.001 * target.std(),  # its default, for a target of unit scale
        generations=0,
        warm_start=True,
        low_memory=True,
        random_state=seed,
    )
    with np.errstate(all="ignore"):
        while True:
            model.set_params(generations=model.generations + 1).fit(inputs, target)
            solved = model._program.raw_fitness_ < math.sqrt(SOLVED) * target.std()
            if solved or time.perf_counter() > deadline:
                return _gplearn_text(iter(model._program.program), inputs)[0]


def _gplearn_text(nodes, X: np.ndarray) -> tuple[str, np.ndarray]:
    """Write a prefix program as infix, keeping a protection only where the data needs it."""
    node = next(nodes)
    if isinstance(node, int | np.integer):
        return f"x{node}", X[:, node]
    if isinstance(node, float):
        return f"({float(node)!r})", np.full(len(X), node)
    texts, arguments = zip(*(_gplearn_text(nodes, X) for _ in range(node.arity)), strict=True)
    values = node(*arguments)
    if np.ptp(values) == 0:  # which includes a guard that is always on, as in x/(x - x)
        return f"({float(values[0])!r})", values
    if node.arity == 2:
        sign = {"add": "+", "sub": "-", "mul": "*", "div": "/"}[node.name]
        return f"({texts[0]} {sign} {texts[1]})", values
    if node.name in ("sqrt", "log") and arguments[0].min() < 0:
        return f"{node.name}(Abs({texts[0]}))", values
    return f"{node.name}({texts[0]})", values
