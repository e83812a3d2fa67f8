"""The guarantee, with the real command killed, paused, copied and cut off from the real broker."""

import random
import shutil
import signal
import time

import pytest

from tests.kafka.app import App
from tests.kafka.topics import CLIENTS, LONG, eventually, producer, visible


def test_kills_at_each_step_of_a_commit_and_at_random(app):
    app.create(partitions=4)
    dice = random.Random(0)
    steps = [
        (app.producer_step("send"), 6, "after"),
        (app.producer_step("flush"), 6, "before"),
        (app.producer_step("flush"), 6, "after"),
        (app.producer_step("send_offsets"), 6, "after"),
        (app.producer_step("commit"), 6, "after"),
        ("os:fsync", 20, "before"),
    ]
    with app.flowing():
        for step in steps if LONG else steps[CLIENTS.index(app.client) :: 2]:
            process = app.start("--checkpoint-every", 0.3, fault=(*step, "KILL"))
            assert process.wait(120) == -signal.SIGKILL, process.said
        for _ in range(55 if LONG else 1):
            process = app.start("--checkpoint-every", dice.choice([0.05, 0.5, 30]))
            if dice.random() < 0.75:  # The others die while they start or replay.
                app.wait_for_progress(process)
            time.sleep(dice.random())
            process.kill()
            assert process.wait() == -signal.SIGKILL, process.said
    summary = app.finish()
    app.check_against_an_unbroken_run(summary)
    assert {each.key() for each in visible(app.broker, app.predictions)} == {
        b"k%d" % n for n in range(app.written)
    }
    assert app.committed() == app.written


@pytest.mark.parametrize("client", CLIENTS if LONG else CLIENTS[1:])
def test_a_paused_copy_that_wakes_yields_and_a_lost_state_folder_is_rebuilt(app):
    app.create(partitions=3)
    with app.flowing():
        first = app.start(state="first", fault=(app.producer_step("send_offsets"), 5, "after", "STOP"))
        eventually(lambda: first.is_stopped)
        second = app.start(state="second")
        app.wait_for_progress(second)
        first.send_signal(signal.SIGCONT)
        assert f"another copy of app '{app.name}' has taken over" in first.refusal()
        app.wait_for_progress(second)
        second.stop()
    assert "rebuil" in second.said
    shutil.rmtree(app.folder / "second")
    summary = app.finish(state="first")  # Its journal ends in a batch that was never committed.
    assert summary["events"] == summary["labelled"] == len(app.emitted())


@pytest.mark.parametrize("client", CLIENTS if LONG else CLIENTS[1:])
def test_a_killed_worker_repeats_nothing_after_kafka_has_forgotten_its_group(app):
    app.create(partitions=2).write(50)
    process = app.start("--checkpoint-every", 300)
    eventually(lambda: app.committed() == app.written)
    time.sleep(0.5)
    process.kill()
    process.wait()
    with app.broker.admin() as admin:
        admin.delete_groups([app.name])
    assert app.committed() == 0
    app.write(50)
    app.check_against_an_unbroken_run(app.finish())


@pytest.mark.parametrize("client", CLIENTS if LONG else CLIENTS[1:])
@pytest.mark.parametrize(
    ("step", "when", "outcome"),
    [("send_offsets", "after", None), ("commit", "before", "unpublished"), ("commit", "after", "published")],
)
def test_a_commit_whose_outcome_kafka_has_forgotten_is_asked_about(step, when, outcome, app):
    app.create().write(50)
    process = app.start(fault=(app.producer_step(step), 1, when, "KILL"))
    assert process.wait(120) == -signal.SIGKILL, process.said
    producer(app.broker, transactional_id=app.name).init_transactions(30)  # Settles it, as time would.
    with app.broker.admin() as admin:
        admin.delete_groups([app.name])
    app.write(50)
    if outcome:
        assert "before offsets [50]" in app.start("--until-end").refusal()
    app.check_against_an_unbroken_run(app.finish(*("--last-batch", outcome) if outcome else ()))


@pytest.mark.parametrize("client", CLIENTS if LONG else CLIENTS[:1])
def test_a_checkpoint_or_a_commit_slower_than_the_timeouts(app):
    app.create(partitions=2)
    app.kafka = {"timeout": 2, "transaction_timeout": 2}
    with app.flowing():
        for slow in ["stream_nb.archive:write", app.producer_step("send_offsets")][: 1 + LONG]:
            process = app.start("--checkpoint-every", 0.2, fault=(slow, 3, "before", "3.5"))
            app.wait_for_progress(process)
            time.sleep(3)
            app.wait_for_progress(process)
            process.stop()
    app.check_against_an_unbroken_run(app.finish())


def test_the_broker_is_killed_under_load_and_comes_back(broker, name, tmp_path, keep):
    apps = []
    for client in CLIENTS:
        (tmp_path / client).mkdir()
        apps.append(keep(App(broker, f"{name}-{client}", tmp_path / client, client)).create(partitions=3))
    processes = [app.start() for app in apps]
    for away in (0, 60) if LONG else (0,):
        with apps[0].flowing(), apps[1].flowing():
            for app, process in zip(apps, processes, strict=True):
                app.wait_for_progress(process)
            broker.kill()
            try:
                eventually(lambda: all(f"Kafka at {broker.servers}" in each.said for each in processes), 30)
                time.sleep(away)
            finally:
                broker.start()
    for app, process in zip(apps, processes, strict=True):
        eventually(lambda app=app: app.committed() == app.written)
        app.check_against_an_unbroken_run(process.stop())
