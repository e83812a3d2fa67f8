import numpy as np
import polars as pl
import pytest
from river.drift import ADWIN

from benchmarks.monitoring import alarms
from stream_nb.learners import AdaptiveAODE, Steps
from stream_nb.monitoring import drift
from stream_nb.monitoring.drift import DriftAlarm
from stream_nb.monitoring.tally import BLOCK


def blocks(*phases, seed=0):
    """The error counts of phases of (error rate, events)."""
    random = np.random.default_rng(seed)
    return [
        count for rate, events in phases for count in random.binomial(BLOCK, rate, events // BLOCK).tolist()
    ]


@pytest.mark.parametrize(("before", "after"), [(0.001, 0.05), (0.02, 0.1), (0.1, 0.2), (0.3, 0.5)])
def test_an_abrupt_rise_is_caught_once_within_a_thousand_events(before, after):
    for seed in range(10):
        change = 3000 + 30_050 * seed
        [fired] = DriftAlarm().watch(blocks((before, change), (after, 10_000), seed=seed), BLOCK)
        assert change < fired <= change + 1000


@pytest.mark.parametrize("rate", [0, 0.001, 0.01, 0.1, 0.3, 0.5, 0.9])
def test_a_steady_error_fires_at_most_once_in_a_million_events(rate):
    alarm = DriftAlarm()
    assert len(alarm.watch(blocks((rate, 5_000_000)), BLOCK)) <= 5
    assert len(alarm.state()["blocks"]) < drift.MOST_BLOCKS


def test_a_wandering_error_raises_no_alarm_and_hides_no_burst():
    wandering = [(0.07, 50_000), (0.09, 50_000)] * 3
    [fired] = DriftAlarm().watch(blocks(*wandering, (0.4, 200), (0.09, 5000)), BLOCK)
    assert 300_000 < fired <= 300_300


def test_small_rises_add_up_to_an_alarm():
    creeping = [(0.05 + step / 200, 100_000) for step in range(25)]
    assert DriftAlarm().watch(blocks(*creeping), BLOCK)


def test_a_falling_error_raises_no_alarm():
    assert DriftAlarm().watch(blocks((0.5, 1000), (0.3, 3000), (0.2, 5000), (0.05, 9000)), BLOCK) == []


def test_it_fires_where_rivers_public_detector_does():
    errors, public = blocks((0.1, 9000), (0.3, 2000)), ADWIN(**drift.SETTINGS)
    first = next(i for i, count in enumerate(errors, 1) if public.update(count) or public.drift_detected)
    assert DriftAlarm().watch(errors, BLOCK) == [first * BLOCK]


def test_a_restored_alarm_goes_on_alike_after_its_window_was_trimmed():
    errors = blocks((0.1, 230_000), (0.12, 20_000), (0.2, 2000))
    first, unbroken = DriftAlarm(), DriftAlarm()
    first.watch(errors[: 225_000 // BLOCK], BLOCK)
    second = DriftAlarm(first.state())
    second.watch(errors[225_000 // BLOCK :], 225_000 + BLOCK)
    assert unbroken.watch(errors, BLOCK)
    assert second.state() == unbroken.state()


def test_the_default_learner_sets_off_at_most_one_alarm_in_a_million_steady_events():
    events, random = 1_200_000, np.random.default_rng(3)
    x = random.normal(size=(events, 4))
    truth = (x[:, 0] > 0.3) ^ ((x[:, 1] > -0.5) & (abs(x[:, 2]) < 1)) ^ (random.random(events) < 0.05)
    learner, features = AdaptiveAODE(), pl.DataFrame(x, schema=["n:a", "n:b", "n:c", "n:d"])
    steps = Steps(events, np.arange(events), np.ones(events, bool), truth.astype(np.int32), [0, 1])
    prediction = learner.run(features, steps).prediction
    wrong = np.array([*learner.classes, -1])[prediction] != truth
    assert len(alarms(wrong)) <= 1
