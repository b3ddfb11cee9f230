"""The problems, methods and budget of the comparison of impact-aware crossover."""

from dataclasses import dataclass, replace

from papers.iac.validity import PRIMITIVES, BlindCrossover, measure_validity
from papers.typesetting import show
from symgp import GPOptions, compare
from symgp.experiments.entrants import problems_of
from symgp.experiments.problems import load_measured
from symgp.operators.impact_crossover import ImpactCrossover

# With the names, rows and ranges that dso-org/deep-symbolic-optimization (BSD-3) lists.
CLASSIC = {
    "Koza-2": ("x^5 - 2*x^3 + x; x:-1:1", 20, "uniform"),
    "Nguyen-6": ("sin(x) + sin(x + x^2); x:-1:1", 20, "uniform"),
    "Nguyen-7": ("log(x + 1) + log(x^2 + 1); x:0:2", 20, "uniform"),
    "R1": ("(x + 1)^3/(x^2 - x + 1); x:-1:1", 20, "grid"),
    "Keijzer-4": ("x^3*exp(-x)*cos(x)*sin(x)*(sin(x)^2*cos(x) - 1); x:0:10", 101, "grid"),
    "Keijzer-11": ("x*y + sin((x - 1)*(y - 1)); x:-3:3 y:-3:3", 20, "uniform"),
    "Keijzer-14": ("8/(2 + x^2 + y^2); x:-3:3 y:-3:3", 20, "uniform"),
    "Vladislavleva-1": ("exp(-(x - 1)^2)/(1.2 + (y - 2.5)^2); x:0.3:4 y:0.3:4", 100, "uniform"),
}
MEASURED, MEASURED_ROWS = ("airfoil", "concrete"), 200

PAPER_METHODS = {
    "IAC": "iac",
    "Standard": "standard",
    "GPPDE": "gppde",
    "SSGX": "ssgx",
    "DGX": "dgx",
}
OTHER_METHODS = {
    "Graft": "graft",
    "Magnitude IAC": GPOptions(crossover=ImpactCrossover(measure="magnitude")),
    "Blind IAC": GPOptions(crossover=BlindCrossover()),
    "Context-aware": "context_aware",
    "SAC": "sac",
    "SSC": "ssc",
    "KLX": "klx",
    "Competent": "competent",
    "GSGP": "gsgp",
    "AGX": "agx",
    "RDO": "rdo",
    "Angle-driven": "angle",
    "Semantic tournament": "semantic_tournament",
    "Semantic approximation": "semantic_approximation",
    "Equivalence classes": "equivalence_classes",
    "Lexicase": "lexicase",
}


@dataclass(frozen=True)
class Plan:
    """The size of the experiment, which is either the paper's or that of a quick check."""

    budget: int = 20_000
    population: int = 1000
    seeds: int = 30
    other_seeds: int = 10
    classic: tuple[str, ...] = tuple(CLASSIC)
    measured: tuple[str, ...] = MEASURED
    others: tuple[str, ...] = tuple(OTHER_METHODS)
    trees: int = 1000

    @property
    def runs(self) -> int:
        each = self.seeds * len(PAPER_METHODS) + self.other_seeds * len(self.others)
        return each * (len(self.classic) + len(self.measured))


FULL = Plan()
QUICK = Plan(120, 30, 2, 1, ("Koza-2", "Keijzer-14"), (), ("Graft", "Blind IAC", "SSC"), 10)


def classic_problem(name: str):
    text, rows, sampling = CLASSIC[name]
    return replace(problems_of({name: text})[name], name=name, rows=rows, sampling=sampling)


def run(options) -> None:
    plan = QUICK if options.quick else FULL
    problems = [classic_problem(name) for name in plan.classic] + [
        replace(load_measured(options.data / "measured" / f"{name}.csv"), rows=MEASURED_ROWS)
        for name in plan.measured
    ]
    measure_validity(plan.trees, options.results / "validity.jsonl", options.jobs)
    others = {name: OTHER_METHODS[name] for name in plan.others}
    for methods, seeds in ((PAPER_METHODS, plan.seeds), (others, plan.other_seeds)):
        compare(
            methods,
            problems,
            seeds,
            max_evaluations=plan.budget,
            population_size=plan.population,
            primitives=PRIMITIVES,
            loss="squared",
            n_jobs=options.jobs,
            store=options.results / "runs.jsonl",
            keep_going=not options.quick,
            keep_formulas=False,
            on_trial=show,
        )
