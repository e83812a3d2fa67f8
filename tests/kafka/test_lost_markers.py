"""Transactions that end while their partitions have no leader, on a cluster of two brokers.

Node 1 coordinates the transactions. Node 2 has the group offsets and most topics, and is killed. An outage
is slow, so all stories go through the same one, each on a thread.
"""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from threading import Barrier

import pytest
from kafka import TopicPartition
from kafka.errors import KafkaError

from stream_nb.errors import InterruptionError
from stream_nb_connectors.kafka.clients import load_client
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.learn_log import KafkaLog
from stream_nb_connectors.kafka.ledger import TransactionLedger
from stream_nb_connectors.kafka.settings import KafkaSettings
from stream_nb_connectors.kafka.transaction import Transactions
from tests.kafka.broker import NoBrokerError, running
from tests.kafka.topics import CLIENTS, eventually, visible

OFFSETS = "__consumer_offsets"


class Story:
    def __init__(self, broker, name, client, barriers, stack):
        self.broker, self.name, self.client = broker, name, client
        self.outage, self.recovery = (partial(barrier.wait, 120) for barrier in barriers)
        self.keep = lambda thing: stack.enter_context(closing(thing))

    def create(self, node):
        with self.broker.admin() as admin:
            admin.create_topics({self.name: {"assignments": {0: [node]}}}, wait_for_metadata=True)

    def connect(self):
        settings = KafkaSettings(timeout=4, transaction_timeout=300)
        return self.keep(Cluster(self.broker.servers, settings, load_client(self.client)))

    def open(self):
        return self.keep(TransactionLedger(self.connect(), self.name, {}, [self.name]))

    def open_shared(self, worker):
        return self.keep(Transactions(self.connect(), f"{self.name}.{worker}", self.name, [self.name], 300))

    def send(self, transactions, value):
        transactions.send(self.name, [value], None)
        transactions._producer.flush()

    def begin(self, node=2):
        """Return a ledger with one batch committed, and the second sent."""
        self.create(node)
        ledger = patiently(self.open)
        self.send(ledger.transactions, b"1")
        ledger.commit({"events": 1})
        self.send(ledger.transactions, b"2")
        return ledger

    def finish(self, confirmed=1):
        """Go on as a worker whose journal has `confirmed` does, and check the output."""
        self.recovery()
        ledger = patiently(self.open)
        for number in range(max(confirmed, ledger.committed()["events"]) + 1, 4):
            self.send(ledger.transactions, b"%d" % number)
            ledger.commit({"events": number})
        values = eventually(lambda: b"3" in (found := self.published()) and found)
        assert values == [b"1", b"2", b"3"]

    def published(self):
        return [message.value() for message in visible(self.broker, self.name)]


def patiently(attempt):
    def result():
        with suppress(InterruptionError, KafkaError):
            return attempt()

    return eventually(result)


def a_worker_aborts(story):
    ledger = story.begin()
    story.outage()
    ledger.close()
    story.finish()


def its_successor_aborts(story):
    story.begin()
    story.outage()
    with suppress(InterruptionError):
        story.open()
    story.finish()


def a_worker_commits_and_goes_on(story):
    ledger, confirmed = story.begin(), 1
    with suppress(InterruptionError):
        ledger.commit({"events": 2}, announce=story.outage)
        confirmed = 2
        story.send(ledger.transactions, b"3")
    ledger.close()
    story.finish(confirmed)


def a_commit_reaches_the_output_but_not_the_group(story):
    story.begin(node=1).commit({"events": 2}, announce=story.outage)
    story.finish()


def a_shared_worker_commits_and_never_returns(story):
    story.create(node=2)
    dead = patiently(partial(story.open_shared, "dead"))
    story.send(dead, b"1")
    with suppress(InterruptionError):
        dead.commit({}, announce=story.outage)
    story.recovery()
    log = patiently(lambda: story.keep(KafkaLog(story.connect(), story.name, story.open_shared("alive"))))
    log.seek(0)
    assert [value for _, _, value in patiently(partial(log.read, 0.1))] == [b"1"]


STORIES = [
    a_worker_aborts,
    its_successor_aborts,
    a_worker_commits_and_goes_on,
    a_commit_reaches_the_output_but_not_the_group,
    a_shared_worker_commits_and_never_returns,
]


@pytest.fixture(scope="module")
def broker(lacking):
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("STREAM_NB_TEST_BROKER", "jars")  # Containers would not reach each other on loopback.
        try:
            first = stack.enter_context(running())
        except NoBrokerError:
            lacking("a cluster of two brokers needs Java 25 and Maven 3.10")
        with first.admin() as admin:  # Asking creates the coordinator's topic, while there is only node 1.
            patiently(
                lambda: (
                    admin.describe_topics(["__transaction_state"])[0]["partitions"]
                    or admin.describe_transactions(["any"])
                )
            )
        first.second = stack.enter_context(running(beside=first))
        patch.undo()
        yield first


def leader_of_offsets(broker):
    with broker.admin() as admin:
        return admin.describe_topics([OFFSETS])[0]["partitions"][0]["leader_id"]


@pytest.fixture(scope="module")
def endings(broker):
    with broker.admin() as admin:
        admin.alter_partition_reassignments({TopicPartition(OFFSETS, 0): [2]})
    patiently(lambda: leader_of_offsets(broker) == 2)

    def kill():
        broker.second.kill()
        patiently(lambda: leader_of_offsets(broker) == -1)

    cases = list(itertools.product(STORIES, CLIENTS))
    barriers = Barrier(len(cases), kill), Barrier(len(cases), broker.second.start)

    def tell(story, client):
        with ExitStack() as stack:
            story(Story(broker, f"{story.__name__}-{client}", client, barriers, stack))

    with ThreadPoolExecutor(len(cases)) as threads:
        return {case: threads.submit(tell, *case) for case in cases}


@pytest.mark.parametrize("story", STORIES)
def test_each_batch_is_published_once(endings, story, client):
    endings[story, client].result()
