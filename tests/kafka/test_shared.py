"""Several workers and one model, on the real broker."""

import itertools
import json
import random
import shutil
import signal
import time

import polars as pl
import pytest
from kafka import OffsetSpec, TopicPartition

from stream_nb import load
from stream_nb_connectors.kafka.learn_log import log_topic
from tests.kafka.app import model_bytes
from tests.kafka.topics import CLIENTS, LONG, eventually, objects, put


def riddle(number):
    """An event whose label can be told only by a model that has learned this very event."""
    tokens = {f"token{field}": f"t{number}" for field in range(8)}
    return {"n": number, **tokens, "class": random.Random(number).choice("ab")}


def members(app):
    with app.broker.admin() as admin:
        group = admin.describe_groups([app.name])[app.name]
    return len(group["members"]) if group["group_state"] == "Stable" else 0


def log_extent(app):
    log = TopicPartition(log_topic(app.name), 0)
    with app.broker.admin() as admin:
        return [
            admin.list_partition_offsets({log: end})[log].offset
            for end in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        ]


def settle(app, workers):
    """Stop the workers once each has learned everything, check that they agree, and return a summary."""

    def has_learned_all(state):
        assert workers[state].poll() is None, workers[state].said
        status = app.folder / state / "status.json"
        return status.exists() and json.loads(status.read_text())["figures"]["labelled"] >= app.written

    eventually(lambda: all(map(has_learned_all, workers)), seconds=90)
    for worker in workers.values():
        worker.terminate()
    summaries = [worker.summary() | {"run": None} for worker in workers.values()]
    assert summaries == summaries[:1] * len(workers)
    assert summaries[0]["events"] == summaries[0]["labelled"] == app.written
    assert len({model_bytes(app.folder / state) for state in workers}) == 1
    assert not any("out of step" in process.said for process in app.processes)
    return summaries[0]


class Chaos:
    """Three workers, and the things that happen to them."""

    def __init__(self, app, writer):
        self.writer = writer
        self.app, self.dice, self.states = app, random.Random(0), map("state-{}".format, itertools.count())
        self.workers = {}
        for _ in range(3):
            self.join()

    def join(self, state=None, **options):
        state = state or next(self.states)
        self.workers[state] = self.app.start(state=state, **options)
        return self.workers[state]

    def victim(self):
        state = self.dice.choice(sorted(self.workers))
        assert self.workers[state].poll() is None, self.workers[state].said
        return state, self.workers.pop(state)

    def kill(self, lose_disk=False):
        state, worker = self.victim()
        worker.kill()
        worker.wait()
        if lose_disk:
            shutil.rmtree(self.app.folder / state, ignore_errors=True)
        self.join(state)

    def lose_a_disk(self):
        self.kill(lose_disk=True)

    def leave_and_join(self):
        _, worker = self.victim()
        worker.terminate()
        worker.wait(60)
        self.join()

    def pause(self):
        state, worker = self.victim()
        worker.send_signal(signal.SIGSTOP)
        time.sleep(self.app.kafka["timeout"] + 1.5)
        worker.send_signal(signal.SIGCONT)
        self.workers[state] = worker

    def pause_in_a_transaction(self):
        state, worker = self.victim()
        worker.kill()
        worker.wait()
        # Its transaction outlasts its session, so only the group can fence it.
        fault = self.app.producer_step("send_offsets"), 3, self.dice.choice(["before", "after"]), "STOP"
        worker = self.join(state, fault=fault, transaction_timeout=7)
        eventually(lambda: worker.is_stopped)
        time.sleep(self.app.kafka["timeout"] + 1.5)
        worker.send_signal(signal.SIGCONT)

    def add_a_partition(self):
        topic, count = self.app.events, self.app.partitions + 1
        with self.app.broker.admin() as admin:
            admin.create_partitions({topic: count})
        eventually(lambda: len(self.writer.list_topics(topic, 30).topics[topic].partitions) == count)
        self.app.partitions = count


@pytest.mark.parametrize(
    ("client", "late"),
    list(itertools.product(CLIENTS, [False, True]) if LONG else zip(CLIENTS, [False, True], strict=True)),
)
def test_three_workers_under_chaos(app, late):
    app.create(partitions=4)
    app.options += ["--shared", "--model", "nb", "--set", "max_values=1000000", "--checkpoint-every", 1]
    app.kafka = {"timeout": 3, "snapshot_bytes": 100_000}
    app.records = lambda number: [(app.events, riddle(number))]
    if late:
        labels = app.broker.create(f"{app.name}-labels")
        app.options += ["--labels", app.broker.url(labels)]
        app.records = lambda number: [
            (app.events, riddle(number) | {"class": None}),
            (labels, {"n": number, "class": riddle(number)["class"]}),
        ]
    with app.flowing(rate=100) as writer:
        chaos = Chaos(app, writer)
        eventually(lambda: members(app) == 3)
        blows = [chaos.add_a_partition, chaos.pause_in_a_transaction, chaos.lose_a_disk, chaos.leave_and_join]
        if LONG:
            blows += chaos.dice.choices([*blows, chaos.pause, chaos.kill, chaos.kill], k=16)
        else:
            del blows[2 + late]
        for blow in blows:
            blow()
            app.wait_for_progress(next(iter(chaos.workers.values())))
            time.sleep(chaos.dice.uniform(0, 3 if LONG else 0.5))
    settle(app, chaos.workers)
    assert log_extent(app)[0] > 0

    model = load(app.folder / next(iter(chaos.workers)))
    for prediction in app.emitted():
        event = riddle(int(prediction["id"]))
        label = event.pop("class")
        assert len(prediction["proba"]) < 2 or prediction["proba"][label] < 0.95
        assert int(prediction["id"]) % 50 or model.predict_proba_one(event)[label] > 0.95


@pytest.mark.parametrize(
    ("client", "model"),
    [*itertools.product(CLIENTS, ["adaptive", "aode", "spode", "nb"])] if LONG else [("librdkafka", "aode")],
)
def test_the_log_stays_short_and_an_empty_disk_catches_up(app, model):
    app.create(partitions=2)
    # Every entry is cut into several records.
    keeping = {"retention.ms": "-1", "max.message.bytes": "2000"}
    app.broker.create(log_topic(app.name), configs=keeping)
    app.options += ["--shared", "--model", model]
    app.kafka["snapshot_bytes"] = 30_000
    workers = {"first": app.start(state="first")}
    lengths = []
    with app.flowing(rate=1000):
        app.wait_for_progress(workers["first"])

        def has_turned_over():
            start, end = log_extent(app)
            lengths.append(end - start)
            return start > (10 if LONG else 2) * max(lengths)

        eventually(has_turned_over, seconds=180)
    workers["second"] = app.start(state="second")
    settle(app, workers)
    app.emitted()


@pytest.mark.parametrize("client", CLIENTS if LONG else CLIENTS[:1])
def test_a_lone_worker_grows_into_a_shared_app_that_refuses_strangers(app):
    app.create(partitions=2).write(300)
    assert "class" in app.start("--shared", "--label", "clas", state="typo").refusal()
    app.finish()
    assert "has run before and has no learn log" in app.start("--shared", state="empty").refusal()
    app.write(300)
    put(app.broker, app.events, [b"broken"])
    summary = app.finish("--shared")
    assert (summary["events"], summary["rejected"], len(app.emitted())) == (600, 1, 600)
    assert [each["raw"] for each in objects(app.broker, f"{app.name}.rejected")] == ["broken"]
    assert (
        "run with --ignore [], not ['size']"
        in app.start("--shared", "--ignore", "size", state="other").refusal()
    )
    assert "belongs to workers that share a model: add --shared" in app.start(state="lone").refusal()


@pytest.mark.parametrize("client", CLIENTS[1:])
def test_a_backlog_of_late_labels_expires_none_that_came_in_time(app):
    app.create(partitions=3)
    labels = app.broker.create(f"{app.name}-labels")
    app.options += ["--shared", "--labels", app.broker.url(labels), "--time", "at"]
    app.options += ["--label-timeout", 3600, "--expired-label", "expired"]
    app.records = lambda number: [
        (app.events, {"n": number, "at": 1_700_000_000 + 600 * number, "size": number % 7}),
        (labels, {"n": number, "at": 1_700_001_000 + 600 * number, "class": "ab"[number % 2]}),
    ]
    app.write(3000)
    workers = {state: app.start(state=state) for state in ("first", "second")}
    settle(app, workers)
    assert sorted(load(app.folder / "first").classes) == ["a", "b"]


@pytest.mark.skipif(not LONG, reason="a long form: set STREAM_NB_LONG_TESTS=1")
@pytest.mark.parametrize("client", CLIENTS[1:])
def test_three_workers_are_as_accurate_as_one_on_adult(app, data):
    app.create(partitions=3)
    app.options = []
    alone = app.start(source=data / "adult.csv.gz", output=app.folder / "alone.jsonl").summary()
    workers = {state: app.start("--shared", state=state) for state in ("first", "second", "third")}
    eventually(lambda: members(app) == 3)
    rows = pl.read_csv(data / "adult.csv.gz", infer_schema=False).write_ndjson().encode().splitlines()
    put(app.broker, app.events, rows, partitions=3)
    app.written = len(rows)
    assert settle(app, workers)["accuracy"] > alone["accuracy"] - 0.005
