"""The pool, the rivals and the front, from given formulas and with no search."""

import random

import numpy as np
import pytest

from symgp import parse
from symgp.engine.budget import Budget
from symgp.engine.history import History
from symgp.engine.stop_reason import StopReason
from symgp.inference.appraisal import Candidate
from symgp.methods.settings import Settings
from symgp.search import tuning
from symgp.search.choice.families import Families
from symgp.search.choice.ranking import Ranker
from symgp.search.conclusion import Conclusion
from symgp.search.finalists import Finalists, form_of
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset

X = np.linspace(0.5, 4, 30)
NOISE = np.random.default_rng(1).normal(size=30)


def task_for(y, x=X):
    data, settings = Dataset.of(["x"], x[None], y), Settings()
    return Task(data, settings, settings.check_against(data), holds_out=True)


def concluded(y, finalists, pool=(), x=X):
    task, budget = task_for(y, x), Budget()
    finalists, pool = (
        [task.language.builder.canonical(parse(text)).expr for text in texts]
        for texts in (finalists, pool)
    )
    history = History(budget, lambda expr, error: (expr, error))
    conclusion = Conclusion(task, budget, polish=True)
    return conclusion.result(finalists, history, StopReason.WORK_DONE, pool=pool)


def test_the_pool_keeps_the_best_of_each_likely_form_in_any_order():
    def candidate(text, length):
        return Candidate((parse(text),), 1.0, 1, description_length=length)

    offers = [candidate(f"1.5*x^{power}", 1 + power / 10) for power in range(1, 60)]
    offers += [candidate("2.5*x", 0.5), candidate("2.5*y", 0.5), candidate("sin(x)", 99)]
    pools = []
    for seed in range(3):
        finalists = Finalists()
        for offer in random.Random(seed).sample(offers, len(offers)):
            finalists.add_to_pool(offer)
        pools.append(finalists.pool())
    assert pools[0] == pools[1] == pools[2]
    assert len(pools[0]) == tuning.POOL_SIZE
    assert pools[0][:3] == [parse("2.5*x"), parse("2.5*y"), parse("1.5*x^2")]


@pytest.mark.parametrize(
    ("truth", "first", "second", "is_repeat"),
    [
        (np.tanh(X - 2), "0.9*tanh(1.1*x - 2.1) + 0.1", "2.1/(1 + 50.5*exp(-2.1*x)) - 1.1", True),
        (2 * X, "2.1*x + 0.1", "2.1*x + 0.1 + 0.01*sin(3.1*x)", True),
        (X**1.5, "1.1*x^(3/2)", "1.1*x^1.4", True),
        (X**1.6, "1.1*x^(3/2)", "1.1*x^1.4", False),
        (X / (3 + X), "1.1*x/(3.1 + x)", "0.7*(1 - exp(-0.4*x))", False),
        (np.exp(-(X**2) / 9), "1.1*exp(-0.1*x^2)", "1.1/(1 + 0.05*x^2)^2", False),
    ],
)
@np.errstate(all="ignore")
def test_a_new_spelling_or_an_idle_part_makes_no_new_formula(truth, first, second, is_repeat):
    task, budget = task_for(truth + 0.03 * NOISE), Budget()
    appraiser = task.appraiser(task.all_rows)
    ranker = Ranker(task, appraiser, budget, polish=True)
    earlier, later = (ranker.refitted(parse(text)) for text in (first, second))
    assert Families(appraiser, budget).repeats(later, earlier) is is_repeat


def test_rivals_are_the_distinct_likely_forms_with_the_probabilities_of_their_scores():
    forms = ["1.1*x/(9.1 + x)", "x/(0.9*x + 9.1)", "0.6 - 0.61*exp(-0.2*x)", "0.11*x^0.8"]
    result = concluded(X / (9 + X) + 0.01 * NOISE, forms[:1], [*forms, "0.1*sin(9.1*x)"])
    rivals = result.rivals
    assert rivals[0].expression == result.best.expression
    assert 2 <= len(rivals) == len({form_of(rival.expression) for rival in rivals}) <= 3
    assert sum(rival.expression.is_rational_function() for rival in rivals) == 1
    odds = np.exp([rivals[0].description_length - rival.description_length for rival in rivals])
    assert [rival.probability for rival in rivals] == pytest.approx(odds / odds.sum())
    assert len(result.next_measurement.predictions) == len(rivals)


def test_a_formula_of_the_pool_is_refitted_and_may_win():
    result = concluded(1.37 * np.exp(0.61 * X) + 0.01 * NOISE, ["1.1*x^2"], ["1.1*exp(0.5*x)"])
    assert [c.value for c in result.constants] == pytest.approx([1.37, 0.61], rel=0.005)


def test_exact_data_has_one_rival_however_it_is_spelled():
    result = concluded(np.tanh(X), ["tanh(x)"], ["1 - 2.1/(exp(2.1*x) + 1)", "0.9*tanh(1.1*x)"])
    assert [(rival.expression, rival.probability) for rival in result.rivals] == [
        (parse("tanh(x)"), 1.0)
    ]
    assert result.next_measurement is None


def test_the_front_has_no_patch_on_noise():
    y = 1.37 * X**2 + 0.1 * NOISE
    patches = [f"1.37*x^2 + 0.05*{wave}({k}.3*x)" for k in range(5, 20) for wave in ("sin", "cos")]
    result = concluded(y, ["1.3*x^2", "1.3*x^2", "1.3*x^2", "4.1*x", *patches])
    assert [formula.size for formula in result.front] == [1, 3, 5]


@pytest.mark.parametrize(("misfit", "counts_less"), [(0.0, False), (0.8, True)])
def test_rows_that_share_their_misfit_count_for_less(misfit, counts_less):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 4, (2, 400))
    bumps = np.sin(4.7 * a) * np.sin(6.3 * b) + np.cos(6.3 * a) * np.cos(4.7 * b)
    data = Dataset.of("ab", [a, b], 3 * a + 2 * b + misfit * bumps + 0.2 * rng.normal(size=400))
    task = Task(data, Settings(), Settings().check_against(data), holds_out=True)
    appraiser = task.appraiser(task.all_rows)
    Ranker(task, appraiser, Budget(), polish=True).allow_correlation(parse("3.0*a + 2.0*b"))
    assert (appraiser.share_of_rows < 0.6) == counts_less
