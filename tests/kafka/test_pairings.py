"""Topics with files, and input that goes wrong."""

import base64
import json
import signal
import socket

import pytest
from kafka import TopicPartition

from tests.kafka.app import event, model_bytes
from tests.kafka.broker import PASSWORD, USER, running
from tests.kafka.topics import CLIENTS, LONG, eventually, objects, producer, put, visible

# What lies above the adapters is the same code for both clients.
one_client = pytest.mark.parametrize("client", CLIENTS if LONG else CLIENTS[:1])


def lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


def test_poison_tombstones_and_aborted_records(app):
    broker = app.create().broker
    rejected = broker.create(f"{app.name}-rejected", configs={"max.message.bytes": "10000"})
    app.write(200)
    put(broker, app.events, [b"{broken", b"\xff\xfe", None, b"[1]", b"x" * 900_000])
    upstream = producer(broker, transactional_id=f"{app.name}-upstream")
    upstream.init_transactions()
    upstream.begin_transaction()
    upstream.produce(app.events, json.dumps(event(-1)))
    upstream.flush()
    upstream.abort_transaction()
    app.write(200)
    summary = app.finish("--rejected", broker.url(rejected))
    assert (summary["events"], summary["rejected"], len(app.emitted())) == (400, 5, 400)
    letters = objects(broker, rejected)
    assert [(each["topic"], each["partition"], each["offset"]) for each in letters] == [
        (app.events, 0, offset) for offset in range(200, 205)
    ]
    assert all(each["reason"] for each in letters)
    assert [letters[0]["raw"], base64.b64decode(letters[1]["raw_base64"])] == ["{broken", b"\xff\xfe"]
    assert letters[4]["truncated"]
    assert app.committed() == 407


@one_client
def test_a_published_table_gives_what_the_file_gives(app):
    app.create()
    table = app.folder / "events.csv"
    rows = [event(number) | {"zip": f"{number % 7:05}", "blank": ""} for number in range(2000)]
    table.write_text("".join(",".join(map(str, row)) + "\n" for row in [rows[0], *map(dict.values, rows)]))
    publish = app.launch("publish", table, app.broker.url(app.events), "--key", "colour", "--rate", 5000)
    assert publish.wait(60) == 0, publish.said
    assert [each.key().decode() for each in visible(app.broker, app.events)] == [
        row["colour"] for row in rows
    ]
    app.finish(output=app.folder / "topic.jsonl")
    app.start(source=table, output=app.folder / "file.jsonl", state="file").summary()
    assert (app.folder / "topic.jsonl").read_bytes() == (app.folder / "file.jsonl").read_bytes()
    assert model_bytes(app.folder / "state") == model_bytes(app.folder / "file")
    assert app.committed() == 2000


def test_a_file_into_a_topic_survives_kills(app):
    app.create()
    source = app.folder / "events.jsonl"
    step = "stream_nb_connectors.kafka.transaction:Transactions.commit"
    for nth, when in (1, "after"), (2, "before"):
        with source.open("a") as file:
            file.writelines(json.dumps(event(app.written + number)) + "\n" for number in range(1000))
            file.write("broken\n")
        app.written += 1000
        process = app.start(source=source, fault=(step, nth, when, "KILL"))
        assert process.wait(60) == -signal.SIGKILL, process.said
    app.check_against_an_unbroken_run(app.start(source=source).summary())
    assert [each["raw"] for each in lines(app.folder / "state" / "rejected.jsonl")] == ["broken"] * 2


@one_client
def test_a_topic_into_a_file_survives_a_kill(app):
    app.create(partitions=3)
    output = app.folder / "predictions.jsonl"
    with app.flowing():
        process = app.start("--checkpoint-every", 0.3, output=output)
        app.wait_for_progress(process)
        app.wait_for_progress(process)
        process.kill()
        process.wait()
    assert app.finish(output=output)["events"] == app.written
    assert sorted(int(each["id"]) for each in lines(output)) == list(range(app.written))


@one_client
def test_retention_past_the_checkpoint_needs_the_flag(app):
    app.create().write(100)
    app.finish()
    app.write(100)
    with app.broker.admin() as admin:
        admin.delete_records({TopicPartition(app.events, 0): 150})
    assert "deleted offsets 100 to 149" in app.start().refusal()
    assert "deleted offsets 0 to 149" in app.start(state="lost").refusal()
    assert app.finish("--skip-gaps")["events"] == 150


@one_client
def test_a_topic_created_again_stops_the_run(app):
    app.create().write(100)
    process = app.start()
    eventually(lambda: app.committed() == 100)
    with app.broker.admin() as admin:
        admin.delete_topics([app.events])
    app.broker.create(app.events)
    app.write(150)
    assert "deleted and created again" in process.refusal()
    assert app.finish("--skip-gaps")["events"] == len(app.emitted()) == 250


@one_client
def test_a_wrong_address_topic_password_or_certificate_is_named(app):
    broker = app.create().broker
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
        url = f"kafka://{nowhere}/events"
        assert (
            f"cannot reach Kafka at {nowhere}" in app.start(source=url, output=url + "2", timeout=1).refusal()
        )
    assert f"did you mean '{app.events}'" in app.start(source=broker.url(app.events[:-1])).refusal()

    def through(listener):
        return {"source": broker.url(app.events, listener), "output": broker.url(app.predictions, listener)}

    said = app.start(**through("SASL_PLAINTEXT"), sasl_username=USER, sasl_password="hunter2").refusal()
    assert f"refused the login of '{USER}'" in said
    assert "hunter2" not in said
    login = through("SASL_SSL") | {"sasl_username": USER, "sasl_password": PASSWORD}
    assert "certificate verify failed" in app.start(**login, tls=True, timeout=2).refusal()
    app.write(10)
    assert app.finish(**login, tls_ca_file=broker.certificate)["events"] == 10
    assert not any(PASSWORD.encode() in path.read_bytes() for path in app.folder.rglob("*") if path.is_file())


@one_client
def test_late_labels_from_a_topic_survive_a_kill(app):
    app.create(partitions=2)
    labels = app.broker.create(f"{app.name}-labels")
    app.options += ["--labels", app.broker.url(labels), "--checkpoint-every", 0.3]
    app.records = lambda number: [
        (app.events, event(number) | {"class": None}),
        (labels, {"n": number - 20, "class": event(number - 20)["class"]}),
    ]
    with app.flowing():
        process = app.start(fault=(app.producer_step("commit"), 15, "after", "KILL"))
        assert process.wait(60) == -signal.SIGKILL, process.said
    summary = app.finish()
    assert summary["events"] == len(app.emitted())
    assert (summary["labelled"], summary["labels_repeated"]) == (app.written - 20, 0)


@pytest.mark.skipif(not LONG, reason="a long form: set STREAM_NB_LONG_TESTS=1")
def test_an_input_on_another_cluster_survives_a_kill(app):
    home = app.create(partitions=3).broker
    with running() as other:
        app.broker = other
        ends = {"source": other.url(other.create(app.events, 3)), "output": home.url(app.predictions)}
        with app.flowing():
            process = app.start(fault=(app.producer_step("commit"), 15, "after", "KILL"), **ends)
            assert process.wait(60) == -signal.SIGKILL, process.said
        summary = app.finish(**ends)
    app.broker = home
    app.check_against_an_unbroken_run(summary)
