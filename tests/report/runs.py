"""Runs made up around a given formula, so that tests need no search."""

import numpy as np
import sympy

from symgp.algebra.domain import domain_of
from symgp.constants.evidence import Evidence, Level
from symgp.engine.result import Formula, Progress, Result, Statistics
from symgp.engine.stop_reason import StopReason
from symgp.inference.uncertainty import Constant
from symgp.methods.record import Run
from symgp.methods.settings import Settings
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate

AWKWARD = (
    *("E", "I", "S", "gamma", "lambda", "flow rate", "flow_rate", "cost_%", "vocal", "温度"),
    *("T (K)", "T", "$x^$", r"\input{x}", "a*/b\n#", "<b>&", "2020", "c_1", "pi", "e", "np", "NAN"),
)


def run_of(expr, names=("x",), target="y", rows=30, others=(), settings=None, **changes):
    rng = np.random.default_rng(0)
    columns = rng.uniform(1, 3, (len(names), rows))
    values = evaluate(expr, names, columns) * (1 + 0.01 * rng.normal(size=rows))

    def formula(member):
        loss = float(np.mean((evaluate(member, names, columns) - values) ** 2))
        return Formula(member, len(list(sympy.preorder_traversal(member))), loss, 0.0)

    front = (*map(formula, others), formula(expr))
    floats = sorted({abs(number): float(number) for number in expr.atoms(sympy.Float)}.values())
    constants = tuple(Constant(value, abs(value) / 100, ()) for value in floats)
    fields = {
        "best": front[-1],
        "front": front,
        "evidence": Evidence(Level.APPROXIMATE, 3, 2.0),
        "domain": domain_of(expr),
        "constants": constants,
        "covariance": np.diag([constant.standard_error**2 for constant in constants]),
        "statistics": Statistics(5000, 0.5, 9.0, 0.1),
        "stop_reason": StopReason.EVALUATION_LIMIT,
        "history": tuple(Progress(100 * f.size, 0.1, f.expression, f.loss) for f in front),
    }
    data = Dataset.of(names, columns, values)
    return Run.of(Result(**fields | changes), settings or Settings(), 7, target, data, rows)
