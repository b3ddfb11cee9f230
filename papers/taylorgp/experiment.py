"""The problems, methods and budget of the Taylor GP comparison."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from papers.taylorgp.gplearn_peer import Gplearn
from papers.typesetting import show
from symgp import compare
from symgp.algebra.primitives import resolve_primitives
from symgp.experiments.entrants import problems_of
from symgp.experiments.fingerprint import Pinned
from symgp.experiments.grid import repeat
from symgp.experiments.problems import MeasuredProblem, load_measured, load_suite
from symgp.semantics.dataset import Dataset
from symgp.taylor.features import Features
from symgp.taylor.shape import Shape
from symgp.taylor.subspaces import SubSpaces

PRIMITIVES = ["+", "-", "*", "/", "sin", "cos", "log", "exp", "sqrt"]
EVOLUTIONARY = ("Taylor GP", "GP", "GSGP", "gplearn")
REGRESSORS = ("Linear", "Kernel ridge", "SVR", "Forest", "Boosting")
LONGER, LONGER_FACTOR = "GP, longer", 5
# The stored runs stand through edits to the code, and under any version of Python.
PRUNING_SETUP = Pinned("ee4bd4c42202")


@dataclass(frozen=True)
class Plan:
    """The size of the experiment, which is either the paper's or that of a quick check."""

    budget: int = 4000
    population: int = 200
    seeds: int = 5
    most_rows: int = 400
    methods: tuple[str, ...] = EVOLUTIONARY + REGRESSORS


FULL = Plan()
QUICK = Plan(60, 20, 2, 40, ("Taylor GP", "GP", "GSGP", "Linear", "SVR"))


def standardised(regressor):
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), regressor), transformer=StandardScaler()
    )


def methods(plan: Plan) -> dict:
    every = {
        "Taylor GP": "taylor",
        "GP": "gp",
        "GSGP": "gsgp",
        "gplearn": Gplearn(plan.population),
        "Linear": LinearRegression(),
        "Kernel ridge": standardised(KernelRidge(kernel="rbf")),
        "SVR": standardised(SVR()),
        "Forest": RandomForestRegressor(),
        "Boosting": GradientBoostingRegressor(),
    }
    return {name: every[name] for name in plan.methods}


def load_problems(data: Path, most_rows: int) -> list:
    formulas = [replace(p, rows=min(p.rows, most_rows)) for p in load_suite(data / "taylorgp.csv")]
    if not (tables := sorted((data / "measured").glob("*.csv"))):
        raise ValueError(f"there is no CSV file in {data / 'measured'}")
    return formulas + [replace(load_measured(path), rows=most_rows) for path in tables]


def quick_problems(rows: int) -> dict:
    """Two of the paper's formulas, and a simulated table in place of the measured ones."""
    formulas = {"F1": "log(x); x:0.2:2", "F26": "x*y; x:1.03:5 y:1.03:5"}
    noisy = replace(problems_of({"table": "x^2 + y"})["table"], noise=0.1)
    return problems_of({**formulas, "simulated": noisy.sample()}, rows)


def pruning(problem) -> dict:
    """How many sub-spaces of the whole target the intervals drop, on the rows of the first seed."""
    X, y = problem.sample(0)
    shape = Shape.of(Features(Dataset.of([f"x{i}" for i in range(X.shape[1])], X.T, y)))
    spaces = SubSpaces(resolve_primitives(PRIMITIVES), shape)
    return {
        "variables": X.shape[1],
        "measured": isinstance(problem, MeasuredProblem),
        "total": spaces.total,
        "pruned": spaces.total - len(spaces.kept),
    }


def run(options) -> None:
    plan = QUICK if options.quick else FULL
    problems = (
        quick_problems(plan.most_rows)
        if options.quick
        else problems_of(load_problems(options.data, plan.most_rows))
    )
    store = options.results / "pruning.jsonl"
    repeat(pruning, {"problem": problems}, store=store, n_jobs=options.jobs, setup=PRUNING_SETUP)
    race = partial(
        compare,
        problems=problems,
        primitives=PRIMITIVES,
        loss="squared",
        n_jobs=options.jobs,
        store=options.results / "runs.jsonl",
        keep_going=not options.quick,
        keep_formulas=False,
        on_trial=show,
    )
    for seed in range(plan.seeds):
        for entrants, factor in ((methods(plan), 1), ({LONGER: "gp"}, LONGER_FACTOR)):
            budget, population = factor * plan.budget, factor * plan.population
            race(entrants, seeds=[seed], max_evaluations=budget, population_size=population)
