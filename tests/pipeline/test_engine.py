"""The engine equals a plain loop over the library, whatever the batches."""

import io
import json
import time

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_nb import archive
from stream_nb.contracts import Batch
from stream_nb.decoding.decoder import Decoder
from stream_nb.decoding.roles import Roles
from stream_nb.events import LABEL_COLUMNS, Arrivals
from stream_nb.learners import LEARNERS
from stream_nb.pipeline.baselines import Baselines
from stream_nb.pipeline.lines import prediction_lines
from stream_nb.settings import load_settings
from stream_nb.wiring.stages import new_engine
from tests.streams import make_events


def varied_events(seed):
    """Fields and a class that appear halfway, a field of two kinds, blank labels and bare events."""
    events = make_events(120, seed)
    for number, event in enumerate(events):
        event |= {"late": number % 3, "tags": [event["city"], "t"]} if number > 50 else {}
        event |= {"items": "more"} if event["items"] > 4 else {}
        event |= {"class": None} if number % 11 == 0 else {"class": "new"} if number % 40 == 39 else {}
    return [{"class": event["class"]} if number % 17 == 5 else event for number, event in enumerate(events)]


def batches(events, size):
    decoder = Decoder(Roles(label="class"))
    for first in range(0, len(events), size):
        records = [json.dumps(event).encode() for event in events[first : first + size]]
        yield decoder.events(Batch(records, pl.Series(range(first, first + len(records))), dict, None)).rows


def replay(events, size, restarts=False, **flags):
    config = load_settings({"sources": ["-"], **flags})
    engine, lines = new_engine(config), b""
    for rows in batches(events, size):
        lines += prediction_lines(engine.step(Arrivals(rows)).result(), engine.learner.classes)
        if restarts:
            archive.write(engine.state(), file := io.BytesIO())
            engine = new_engine(config, archive.read(file, "state"))
    return lines, engine.monitor.figures()


@pytest.mark.parametrize("model", LEARNERS)
@settings(max_examples=6)
@given(st.integers(0, 999), st.integers(1, 60), st.sampled_from([0, 3, 45]))
def test_results_depend_on_neither_batches_nor_restarts(model, seed, size, delay):
    events, flags = varied_events(seed), {"model": model, "label_delay": delay}
    assert replay(events, size, restarts=True, **flags) == replay(events, len(events), **flags)


@pytest.mark.parametrize("delay", [0, 3, 45])
def test_steps_that_are_concluded_late_give_the_same_results(delay, monkeypatch):
    events, run = varied_events(0), Baselines.run
    expected = replay(events, len(events), label_delay=delay)
    monkeypatch.setattr(Baselines, "run", lambda *arguments: (time.sleep(0.02), run(*arguments)))
    engine = new_engine(config := load_settings({"sources": ["-"], "label_delay": delay}))
    coming = [engine.step(Arrivals(rows)) for rows in batches(events, 25)]
    archive.write(engine.state(), file := io.BytesIO())
    lines = b"".join(prediction_lines(step.result(), engine.learner.classes) for step in coming)
    assert (lines, new_engine(config, archive.read(file, "state")).monitor.figures()) == expected


@pytest.mark.parametrize("model", LEARNERS)
@settings(max_examples=4)
@given(st.integers(0, 999))
def test_results_equal_a_loop_of_single_events(model, seed):
    events, learner = varied_events(seed), LEARNERS[model]()
    for event, line in zip(events, replay(events, 50, model=model)[0].splitlines(), strict=True):
        label = event.pop("class")
        assert json.loads(line)["proba"] == learner.predict_proba_one(event)
        learner.learn_one(event, label)


@pytest.mark.parametrize("model", LEARNERS)
def test_predicting_and_then_learning_each_event_equals_one_step(model):
    events = varied_events(0)
    engine, lines = new_engine(load_settings({"sources": ["-"], "model": model})), b""
    for rows in batches(events, 1):
        predicted = engine.predict(rows)
        lines += prediction_lines(predicted, engine.learner.classes)
        engine.learn(predicted, LABEL_COLUMNS.to_frame())
    assert (lines, engine.monitor.figures()) == replay(events, 50, model=model)
