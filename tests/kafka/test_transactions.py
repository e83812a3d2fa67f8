"""The ways in which the usual transaction loop goes wrong, each tried on the real broker."""

import json
import threading
import time
from functools import partial

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType
from kafka.partitioner.default import murmur2

from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb_connectors.kafka.clients import load_client
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.connecting import within
from stream_nb_connectors.kafka.group import KafkaGroup
from stream_nb_connectors.kafka.learn_log import prepare
from stream_nb_connectors.kafka.ledger import TransactionLedger
from stream_nb_connectors.kafka.position import opening
from stream_nb_connectors.kafka.settings import KafkaSettings
from stream_nb_connectors.kafka.sink import KafkaSink
from stream_nb_connectors.kafka.transaction import Transactions
from tests.kafka.broker import PASSWORD, USER
from tests.kafka.topics import CLIENTS, eventually, objects, put, visible

LOGIN = {"sasl_username": USER, "sasl_password": PASSWORD}


@pytest.fixture
def open_ledger(keep, name):
    return lambda cluster, topics=None: keep(TransactionLedger(cluster, name, topics or {}, [name]))


def test_positions_come_back_as_they_were_committed(broker, connect, open_ledger, name):
    broker.create(name)
    topics = {"events": broker.create(f"{name}-in", 3)}
    positions = {
        "events": {"topic": topics["events"], "id": "x", "first": [0, 5, 0], "next": [7, 9, 0]},
        "labels": {"file": "é.csv", "byte": 12},
    }
    cluster = connect()
    ledger = open_ledger(cluster, topics)
    assert ledger.committed() is None
    ledger.commit(positions)
    assert open_ledger(cluster, topics).committed() == positions
    assert [offset for _, (offset, _) in sorted(cluster.group_offsets(name).items())] == [7, 9, 0]


def test_an_unknown_outcome_names_the_place_in_a_file(broker, connect, open_ledger, name):
    broker.create(name)
    with pytest.raises(StreamNbError, match=r"before row 8 .*--last-batch"):
        open_ledger(connect()).has_committed({"events": {"rows": 7}})


def test_a_failed_send_commits_nothing_and_leaks_no_offsets(broker, connect, open_ledger, name):
    broker.create(name)
    strict = broker.create(f"{name}-compacted", configs={"cleanup.policy": "compact"})
    cluster = connect()
    ledger = open_ledger(cluster)
    ledger.commit({"events": 1})
    ledger.transactions.send(name, [b"{}"], None)
    ledger.transactions.send(strict, [b"{}"], None)
    with pytest.raises(StreamNbError, match=r"cleanup.policy=delete"):
        ledger.commit({"events": 2})
    assert open_ledger(cluster).committed() == {"events": 1}
    assert visible(broker, name) == []


def test_a_topic_that_may_not_be_written_is_named(broker, connect, open_ledger, name):
    resource = ResourcePattern(ResourceType.TOPIC, broker.create(name))
    with broker.admin() as admin:
        admin.create_acls([ACL(f"User:{USER}", "*", ACLOperation.READ, ACLPermissionType.ALLOW, resource)])
    cluster = connect("SASL_PLAINTEXT", **LOGIN)
    eventually(lambda: not cluster.configs(name))
    ledger = open_ledger(cluster)
    with pytest.raises(StreamNbError, match="grant this user access to the topic"):
        ledger.transactions.send(name, [b"{}"], None)
        ledger.commit({"events": 1})
    assert open_ledger(cluster).committed() is None


def test_a_fenced_producer_commits_nothing(broker, connect, open_ledger, name):
    broker.create(name)
    first = open_ledger(connect())
    first.commit({"events": 1})
    first.transactions.send(name, [b"{}"], None)
    cluster = connect()
    eventually(lambda: cluster.high_watermarks(cluster.topic(name)) == [1])
    open_ledger(cluster)
    with pytest.raises(InterruptionError):
        first.commit({"events": 2})
    first.close()
    assert open_ledger(cluster).committed() == {"events": 1}
    assert visible(broker, name) == []


def test_a_transaction_that_timed_out_is_not_reported_as_committed(broker, connect, open_ledger, name):
    broker.create(name)
    cluster = connect(transaction_timeout=1, timeout=3)
    ledger = open_ledger(cluster)
    ledger.transactions.send(name, [b"{}"], None)
    eventually(lambda: cluster.ends(cluster.topic(name)) == [2])
    with pytest.raises(InterruptionError):
        ledger.commit({"events": 1})
    assert open_ledger(connect()).committed() is None
    assert visible(broker, name) == []


def test_a_member_is_fenced_after_a_rebalance_and_starts_where_it_is_told(broker, connect, keep, name):
    topic = broker.create(f"{name}-in", 2)
    put(broker, topic, [b"a", b"b"], partitions=2)
    cluster = connect(timeout=3)

    def member(number):
        transactions = keep(Transactions(cluster, f"{name}-{number}", name, [topic], 10))
        group = keep(KafkaGroup(cluster, name, {"events": topic}, transactions))
        group.join()
        return group

    def read(groups, count):
        values = []

        def step():
            for group in groups:
                if group.fetch(100):
                    group.start({"events": opening(cluster, cluster.topic(topic))})
                values.extend(batch.records if (batch := group.take("events", 100)) else [])
                time.sleep(0.05)  # Work between short polls.
            return len(values) >= count and all(group._membership for group in groups)

        eventually(step, pause=0)
        return sorted(values)

    first = member(1)
    assert read([first], 2) == [b"a", b"b"]
    stale = first._membership
    assert read([first, member(2)], 2) == [b"a", b"b"]
    first._membership = stale
    with pytest.raises(InterruptionError):
        first.commit()
    assert cluster.group_offsets(name) == {}


def test_a_call_that_never_returns_is_given_up():
    answer = threading.Event()
    with pytest.raises(InterruptionError, match="did not answer"):
        within(0.01, "a broker", answer.wait)
    answer.set()


def test_a_compacted_learn_log_is_refused(broker, connect, name):
    broker.create(name, configs={"cleanup.policy": "compact"})
    with pytest.raises(StreamNbError, match=r"has cleanup.policy=compact: it needs cleanup.policy=delete"):
        prepare(connect(), name, replicas=1)


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_keys_pick_partitions_as_in_java(broker, connect, open_ledger, name, codec):
    broker.create(name, 5)
    ledger = open_ledger(connect(compression=codec))
    keys = [b"key %d" % number for number in range(40)]
    KafkaSink(name, ledger.transactions).write(b"{}\n" * 40, keys)
    ledger.commit({"events": 1})
    messages = eventually(lambda: len(found := visible(broker, name)) == 40 and found)
    assert {each.key(): each.partition() for each in messages} == {
        key: (murmur2(key) & 0x7FFFFFFF) % 5 for key in keys
    }


def test_an_oversized_record_is_truncated_or_named(broker, connect, open_ledger, name):
    broker.create(name, configs={"max.message.bytes": "2000"})
    ledger = open_ledger(connect())
    sink = KafkaSink(name, ledger.transactions)
    lines = [{"offset": 0, "raw": "é" * 9000}, *({"offset": number} for number in range(1, 500))]
    sink.write(
        "".join(json.dumps(line) + "\n" for line in lines).encode(), [b"k", b"k" * 5000, *[None] * 498]
    )
    ledger.commit({"events": 1})
    long, long_key, *rest = eventually(lambda: objects(broker, name))
    assert long["truncated"] and set(long["raw"]) == {"é"}
    assert (long_key, rest) == ({"offset": 1, "truncated": True}, lines[2:])
    with pytest.raises(StreamNbError, match=f"too large for topic '{name}': raise .* max.message.bytes"):
        sink.write(json.dumps({"proba": dict.fromkeys(range(999), 0)}).encode() + b"\n", None)


@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        ("SASL_PLAINTEXT", LOGIN),
        ("SASL_SSL", LOGIN | {"sasl_mechanism": "SCRAM-SHA-512"}),
        ("SSL", {}),
    ],
)
def test_logins_and_encryption(broker, connect, open_ledger, keep, name, listener, settings):
    broker.create(name)
    if "SSL" in listener:
        settings = settings | {"tls_ca_file": broker.certificate}
    if listener == "SSL":
        settings |= {"tls_cert_file": broker.certificate, "tls_key_file": broker.key}
    cluster = connect(listener, **settings)
    ledger = open_ledger(cluster)
    ledger.transactions.send(name, [b"secret"], None)
    ledger.commit({"events": 1})
    consumer = keep(cluster.consumer())
    consumer.start({(name, 0): 0})
    assert eventually(lambda: consumer.poll(0.1, 10)[0])[name].values.tolist() == [b"secret"]


def test_a_commit_gives_up_on_a_dead_broker(broker, name, keep):
    broker.create(name)
    under_way = []
    for client in CLIENTS:
        cluster = keep(Cluster(broker.servers, KafkaSettings(timeout=3), load_client(client)))
        under_way.append(keep(Transactions(cluster, f"{name}-{client}", name, [name], 60)))
        under_way[-1].commit({(name, 0): (1, "")})
    broker.kill()
    try:
        for transactions in under_way:
            with pytest.raises(InterruptionError, match=broker.servers):
                within(15, "the test's limit", partial(transactions.commit, {(name, 0): (2, "")}))
    finally:
        broker.start()
