import math
import pickle
import time

import pytest

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget, price
from symgp.engine.costs import PRICES
from symgp.engine.driver import drive
from symgp.engine.stop_reason import StopReason


def test_every_event_has_a_price():
    assert PRICES.keys() == set(Event)
    assert all(min(prices) >= 0 < max(prices) for prices in PRICES.values())


def test_only_a_run_without_limits_gets_the_default_work():
    assert Budget.of(None, None).max_work < math.inf
    assert Budget.of(5, None).max_work == Budget.of(None, 100).max_work == math.inf


def test_a_portion_ends_first_and_is_paid_for_by_the_whole():
    whole = Budget(max_work=9.5 * price(Event.GRAFT, 2, 1000))
    half = whole.portion(0.5)
    assert [half.spend(Event.GRAFT, 2, 1000) for _ in range(5)] == [True] * 4 + [False]
    assert whole.work == half.work == pytest.approx(4 * price(Event.GRAFT, 2, 1000))
    half.count(Event.GRAFT, 2, 1000)
    assert (half.exhausted(), whole.exhausted()) == (StopReason.WORK_DONE, None)


def test_a_portion_cannot_spend_what_the_whole_has_spent_meanwhile():
    whole = Budget(max_work=1.5 * price(Event.GRAFT))
    first, second = whole.portion(), whole.portion()
    assert first.spend(Event.GRAFT) and not second.spend(Event.GRAFT)


def test_a_portion_is_late_once_the_whole_has_expired():
    whole = Budget()
    half = whole.portion(0.5)
    whole.expire()
    assert half.is_late()


def test_the_grace_period_follows_the_deadline(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 100.0)
    budget = Budget(deadline=99.9)
    assert budget.exhausted() is StopReason.TIME_LIMIT
    assert budget.is_late() and not budget.is_late(grace=1.0)
    budget.postpone(1.0)
    assert budget.exhausted() is None


def test_ctrl_c_in_the_conclusion_draws_it_again_with_no_time_left():
    budget = Budget()

    def conclude(reason):
        if not budget.is_late(grace=1.0):
            raise KeyboardInterrupt
        return reason

    assert drive(lambda: StopReason.EXACT_FIT, conclude, budget) is StopReason.EXACT_FIT


@pytest.mark.parametrize("reason", [StopReason.TIME_LIMIT, StopReason.EXACT_FIT.with_remark("so")])
def test_a_stop_reason_is_its_sentence(reason):
    sentence = reason.value
    assert reason == sentence == str(reason) == f"{reason}" and repr(reason) == repr(sentence)
    assert pickle.loads(pickle.dumps(reason)).name == StopReason(sentence).name == reason.name


def test_other_text_is_no_stop_reason():
    for text in ("it was bored", "it was bored; truly"):
        with pytest.raises(ValueError, match="it was bored"):
            StopReason(text)
