"""The join against a slow, obvious one, and as users meet it."""

import io
import pickle
import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb import NaiveBayes, archive, load
from stream_nb.errors import StreamNbError
from stream_nb.events import Arrivals
from stream_nb.join.by_id import JoinById
from stream_nb.join.interleave import Interleaver
from tests.command import read_lines, run_here, write_lines
from tests.streams import make_events, write_table


def obvious_steps(events, labels, most, timeout, expired):
    """Events are (id, time) and labels (id, label, time), each in time order."""
    merged = [(time, 0, n, key, None) for n, (key, time) in enumerate(events)]
    merged += [(time, 1, n, key, label) for n, (key, label, time) in enumerate(labels)]
    window, early, steps, count = [], {}, [], 0
    for time, is_label, _, key, label in sorted(merged):
        if is_label:
            event = next((event for event in reversed(window) if event["id"] == key), None)
            if event and event["open"]:
                event["open"] = False
                steps.append((event["number"], False, label))
            elif not event and key not in early:
                early[key] = label, count, events[min(count, len(events) - 1)][1]
                early = dict(list(early.items())[-most:])
            continue
        while window and (len(window) >= most or window[0]["time"] < time - timeout):
            if (old := window.pop(0))["open"] and expired:
                steps.append((old["number"], False, expired))
        early = {k: v for k, v in early.items() if count - v[1] < most and v[2] >= time - timeout}
        label = early.pop(key, [None])[0]
        window.append({"id": key, "time": time, "number": count, "open": label is None})
        steps.append((count, True, label))
        count += 1
    return steps


def stored(state):
    file = io.BytesIO()
    archive.write(state, file)
    return archive.read(file, "state")


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 12), st.sampled_from([None, "no"]))
def test_the_join_equals_an_obvious_one_in_any_batches_and_across_restarts(seed, batch, most, expired):
    rng = random.Random(seed)
    events = [(str(rng.randrange(40)), float(time)) for time in sorted(rng.choices(range(100), k=60))]
    labels = [
        (str(rng.randrange(40)), rng.choice("ab"), float(t)) for t in sorted(rng.choices(range(110), k=60))
    ]
    table = pl.DataFrame(events, ["id", "time"], orient="row").with_columns(label=pl.lit(None, pl.String))
    order, join, steps = Interleaver(by_time=True), JoinById(most, 15, expired), []
    order.hold(pl.DataFrame(labels, ["id", "label", "time"], orient="row"))
    for first in range(0, 60, batch):
        schedule = join.schedule(first, order.release(table.slice(first, batch), first + batch >= 60), False)
        steps += zip(schedule.event.tolist(), schedule.predict.tolist(), schedule.label, strict=True)
        state, join = stored(join.state()), JoinById(most, 15, expired)
        join.restore(state)
        order = Interleaver(True, stored(order.state()))
    assert steps == obvious_steps(events, labels, most, 15, expired)


def test_the_join_holds_no_more_after_ten_times_the_events_and_stray_labels():
    join, sizes = JoinById(100, None, None), []
    for first in range(0, 20_000, 50):
        ids = pl.Series("id", range(first, first + 50)).cast(pl.String)
        events = ids.to_frame().with_columns(label=pl.lit(None, pl.String), time=pl.lit(None, pl.Float64))
        strays = pl.DataFrame({"id": "no" + ids, "label": "a", "before": range(50)})
        join.schedule(first, Arrivals(events, strays), False)
        sizes.append(len(pickle.dumps(join)))
    assert join.waiting == 100
    assert max(sizes) < 1.1 * max(sizes[:40])


def test_an_event_with_a_label_of_its_own_waits_for_none_and_yields_to_an_early_one():
    events = pl.DataFrame({"id": ["1", "2", "3"], "label": ["own", "own", None], "time": [0.0] * 3})
    labels = pl.DataFrame({"id": ["2", "1"], "label": ["early", "late"], "before": [0, 3]})
    join = JoinById(10**30, None, None)
    schedule = join.schedule(0, Arrivals(events, labels), False)
    assert schedule.label.to_list() == ["own", "early", None]
    assert (schedule.counts["labels_early"], schedule.counts["labels_repeated"], join.waiting) == (1, 2, 1)


def test_one_wild_time_does_not_expire_everything():
    times = [1.0, 2.0, 4e9, 3.0]
    events = pl.DataFrame(
        {"id": list("abcd"), "time": times, "label": pl.Series([None] * 4, dtype=pl.String)}
    )
    join = JoinById(100, 60, None)
    join.schedule(0, Arrivals(events), False)
    assert join.waiting == 4


def joined(tmp_path, events, labels, **flags):
    return run_here(
        write_lines(tmp_path / "events.jsonl", events),
        labels=write_lines(tmp_path / "labels.jsonl", labels),
        **{"id": "id", "time": "t", "output": tmp_path / "out", "state": tmp_path / "state", **flags},
    )


def test_a_label_before_its_event_twice_for_no_event_or_never(tmp_path):
    events = [{"id": n, "t": 10 * n, "x": n} for n in range(1, 6)]
    labels = [("2", 5, "early"), (1.0, 21, "first"), (1, 22, "second"), (99, 23, "stray"), (5, 60, "last")]
    labels = [dict(zip(("id", "t", "class"), label, strict=True)) for label in labels]
    figures = joined(tmp_path, events, labels, label_timeout=15)
    assert load(tmp_path / "state").classes == ["early", "first", "last"]
    counted = "labelled", "labels_early", "labels_repeated", "labels_unmatched", "events_expired"
    assert [figures[name] for name in counted] == [3, 1, 1, 1, 1]
    assert figures["run"]["waiting_labels"] == 1
    assert [line["prediction"] for line in read_lines(tmp_path / "out")[:2]] == [None, None]


def test_where_only_positives_are_reported_the_rest_expire_into_a_class(tmp_path):
    events = [{"id": n, "t": n, "x": n % 10} for n in range(200)]
    labels = [{"id": n, "t": n + 5, "class": "fraud"} for n in range(0, 200, 10)]
    figures = joined(tmp_path, events, labels, max_waiting=20, expired_label="fine")
    assert (figures["events_expired"], figures["labelled"]) == (162, 182)


def test_the_figures_score_the_predictions_that_were_made_however_turns_are_split(tmp_path, monkeypatch):
    rng, events = random.Random(0), make_events(2000)
    labels = [{"id": n, "t": n + rng.randrange(300), "class": e.pop("class")} for n, e in enumerate(events)]
    events = [event | {"id": n, "t": n} for n, event in enumerate(events)]
    figures = joined(tmp_path, events, sorted(labels, key=lambda label: label["t"]))
    pairs = zip(read_lines(tmp_path / "out"), labels, strict=True)
    assert figures["accuracy"] == sum(line["prediction"] == label["class"] for line, label in pairs) / 2000
    assert not figures["run"]["notes"]
    monkeypatch.setattr("stream_nb.pipeline.loop.MOST_PROBABILITIES", 500)
    (tmp_path / "split").mkdir()
    joined(tmp_path / "split", events, sorted(labels, key=lambda label: label["t"]))
    assert (tmp_path / "split" / "out").read_bytes() == (tmp_path / "out").read_bytes()


def test_without_times_labels_alternate_and_the_summary_says_so(tmp_path):
    events = [event | {"id": n} for n, event in enumerate(make_events(500))]
    at_once = run_here(write_lines(tmp_path / "all.jsonl", events), id="id")
    labels = [{"id": event["id"], "class": event.pop("class")} for event in events]
    figures = joined(tmp_path, events, labels, time=None)
    assert figures["log_loss"] == at_once["log_loss"]
    assert "optimistic" in figures["run"]["notes"][0]


def test_labels_whose_time_has_another_name(tmp_path):
    events, labels = [{"id": 1, "t": 1, "x": 1}], [{"id": 1, "judged_t": 2, "class": "a"}]
    with pytest.raises(StreamNbError, match="labels has a field 't'"):
        joined(tmp_path, events, labels)
    assert joined(tmp_path, events, labels, label_time="judged_t")["labelled"] == 1


@pytest.mark.parametrize("delay", [0, 1, 70, 1000])
def test_a_label_delay_equals_a_loop_with_a_queue(delay, tmp_path):
    events = [event | {"class": None} if n % 7 == 0 else event for n, event in enumerate(make_events(300))]
    figures = run_here(write_table(tmp_path / "e.csv", events), label_delay=delay, output=tmp_path / "out")
    model, labels, previous, repeats = NaiveBayes(), [event.pop("class") for event in events], None, 0
    for number, line in enumerate(read_lines(tmp_path / "out")):
        assert line["proba"] == model.predict_proba_one(events[number])
        repeats += previous is not None and previous == labels[number]
        if number >= delay and labels[number - delay]:
            previous = labels[number - delay]
            model.learn_one(events[number - delay], previous)
    assert figures["labelled"] == 257
    assert figures["no_change_accuracy"] == repeats / 257
