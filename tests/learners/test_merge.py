import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.learners import AODE, SPODE, NaiveBayes
from tests.learners.streams import frozen, messy_events, reopened, replay_one_by_one, taught


@pytest.mark.parametrize("model", [NaiveBayes(text=["note"]), AODE(text=["note"]), SPODE("colour")], ids=str)
@given(seed=st.integers(0, 10**6), cut=st.integers(0, 60))
def test_two_parts_add_up_to_one_pass(model, seed, cut):
    events = messy_events(seed, 80)
    if not isinstance(model, NaiveBayes):
        events = [({k: v for k, v in x.items() if isinstance(v, str | list)}, y) for x, y in events]
    second = taught(model.clone(), events[cut:60])
    before = frozen(second)
    merged = reopened(taught(model.clone(), events[:cut]).merge(second))
    expected = replay_one_by_one(taught(model.clone(), events[:60]), events[60:])
    assert replay_one_by_one(merged, events[60:]) == [pytest.approx(proba, rel=1e-9) for proba in expected]
    assert frozen(second) == before


@pytest.mark.parametrize(
    ("one", "other", "value", "reason"),
    [
        (NaiveBayes(), AODE(), str, "AODE into NaiveBayes"),
        (NaiveBayes(), NaiveBayes(alpha=2), str, "alpha"),
        (NaiveBayes(half_life=9), None, str, "half_life"),
        (NaiveBayes(max_values=100), None, str, "max_values"),
        (NaiveBayes(max_values=300), None, str, "max_values"),
        (AODE(), None, float, "bins"),
        (AODE(), None, str, "256 values"),
        (SPODE(), None, str, "name a parent"),
    ],
)
def test_an_inexact_merge_is_refused(one, other, value, reason):
    events = [({"x": value(at)}, at % 2) for at in range(400)]
    one, other = taught(one.clone(), events[:200]), taught((other or one).clone(), events[200:])
    before = frozen(one)
    with pytest.raises((TypeError, ValueError), match=reason):
        one.merge(other)
    assert frozen(one) == before
