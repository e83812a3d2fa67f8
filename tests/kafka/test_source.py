import heapq
import random
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition

from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb_connectors.kafka import backlog
from stream_nb_connectors.kafka.address import Address
from stream_nb_connectors.kafka.clients import load_client
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.records import merge_order
from stream_nb_connectors.kafka.source import KafkaSource
from tests.kafka.topics import eventually, producer, put


def drain(source, until=None):
    return list(iter(lambda: source.read(until), None))


def values_of(batches):
    return [value for batch in batches for value in batch.records]


def gather(source, count):
    batches = []
    eventually(lambda: batches.append(source.read()) or len(values_of(batches)) >= count, pause=0)
    return batches


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6))))
def test_partitions_merge_by_the_time_of_their_next_record(records):
    queues = [[(time, p, row) for row, (p, time) in enumerate(records) if p == number] for number in range(4)]
    columns = np.array(records, np.int64).reshape(-1, 2).T
    assert merge_order(*columns).tolist() == [row for _, _, row in heapq.merge(*queues)]


@pytest.mark.parametrize(
    "url", ["kafka://host:1", "kafka:///topic", "kafka://host:99999/t", "kafka://h:1/a b"]
)
def test_a_malformed_address_is_refused(url):
    with pytest.raises(StreamNbError, match="kafka://HOST:PORT/TOPIC"):
        Address.parse(url)


def test_a_password_in_an_address_is_not_repeated():
    with pytest.raises(StreamNbError, match="SASL_PASSWORD") as error:
        Address.parse("kafka://me:hunter2@host:1/topic")
    assert "hunter2" not in str(error.value)


def test_a_lopsided_backlog_comes_in_time_order_and_bounded_memory(broker, connect, keep, name, monkeypatch):
    monkeypatch.setattr(backlog, "_HELD_BYTES", 1)
    monkeypatch.setattr(backlog, "_PATIENCE", 60)
    broker.create(name, 3)
    writer, dice = producer(broker), random.Random(0)
    values = [b"%06d" % number + b" " * 500 for number in range(50_000)]
    for number, value in enumerate(values):
        partition = dice.choices(range(3), [12, 3, 1])[0] if number < 40_000 else 2
        writer.produce(
            name, value, partition=partition, timestamp=int(time.time() - 100) // 10**4 * 10**7 + number
        )
    writer.flush()
    cluster = connect()
    assert values_of(gather(keep(KafkaSource(cluster, name, None, until_end=False)), len(values))) == values
    assert values_of(drain(keep(KafkaSource(cluster, name, None, until_end=True)))) == values


def test_a_replay_repeats_each_read(broker, connect, keep, name):
    broker.create(name, 4)
    cluster, writer, dice = connect(), producer(broker), random.Random(1)
    live = keep(KafkaSource(cluster, name, None, until_end=False))
    again = keep(KafkaSource(cluster, name, live.position, until_end=False))
    batches = []
    for _ in range(8):
        for _ in range(50):
            stamp = int(time.time() * 1000) + dice.randrange(-500, 500)
            writer.produce(name, dice.randbytes(4), partition=dice.randrange(4), timestamp=stamp)
        writer.flush()
        batches += gather(live, 50)
    for batch in batches:
        replayed = drain(again, batch.position)
        assert values_of(replayed) == batch.records
        assert [each for part in replayed for each in part.ids] == batch.ids.to_list()
        assert again.position == batch.position


def test_aborted_records_are_skipped_and_markers_passed(broker, connect, keep, name):
    broker.create(name)
    writer = producer(broker, transactional_id=name)
    writer.init_transactions()
    for value, end in [(b"no", writer.abort_transaction), (b"yes", writer.commit_transaction)] * 2 + [
        (b"no", writer.abort_transaction)
    ]:
        writer.begin_transaction()
        writer.produce(name, value)
        writer.flush()
        end()
    cluster = connect()
    eventually(lambda: cluster.ends(cluster.topic(name)) == [10])
    source = keep(KafkaSource(cluster, name, None, until_end=True))
    batches = drain(source)
    assert values_of(batches) == [b"yes", b"yes"]
    assert [each for batch in batches for each in batch.ids] == [f"{name}:0:2", f"{name}:0:6"]
    assert source.position["next"] == [10]


def test_every_codec_and_a_tombstone_are_read(broker, connect, keep, name):
    broker.create(name)
    values = [b"a" * 500, None]
    for codec in "gzip", "snappy", "lz4", "zstd":
        put(broker, name, values, compression_type=codec)
    assert values_of(drain(keep(KafkaSource(connect(), name, None, until_end=True)))) == values * 4


def test_a_new_app_can_start_at_the_end_and_reads_added_partitions(broker, connect, keep, name):
    put(broker, broker.create(name), [b"old"])
    source = keep(KafkaSource(connect(start="latest"), name, None, until_end=False))
    with broker.admin() as admin:
        admin.create_partitions({name: 3})
    eventually(lambda: connect().topic(name).partitions == 3)
    put(broker, name, [b"a", b"b", b"c"], partitions=3)
    assert sorted(values_of(gather(source, 3))) == [b"a", b"b", b"c"]
    assert (source.position["first"], source.position["next"]) == ([1, 0, 0], [2, 1, 1])


def test_deleted_events_are_skipped_only_on_request(broker, connect, keep, name):
    put(broker, broker.create(name), [b"a", b"b", b"c"])
    position = keep(KafkaSource(connect(), name, None, until_end=True)).position
    with broker.admin() as admin:
        admin.delete_records({TopicPartition(name, 0): 2})
    with pytest.raises(StreamNbError, match=r"deleted offsets 0 to 1 .* partition 0.*--skip-gaps"):
        KafkaSource(connect(), name, position, until_end=True)
    assert values_of(drain(keep(KafkaSource(connect(skip_gaps=True), name, position, until_end=True)))) == [
        b"c"
    ]


def test_a_topic_created_again_is_noticed_before_any_of_it_is_given(broker, connect, keep, name):
    put(broker, broker.create(name), [b"old"])
    cluster = connect()
    source = keep(KafkaSource(cluster, name, None, until_end=False))
    gather(source, 1)
    with broker.admin() as admin:
        admin.delete_topics([name])
    put(broker, broker.create(name), [b"new"] * 3)
    with pytest.raises(InterruptionError):
        gather(source, 1)
    with pytest.raises(StreamNbError, match=r"created again.*--skip-gaps"):
        KafkaSource(cluster, name, source.position, until_end=True)
    again = keep(KafkaSource(connect(skip_gaps=True), name, source.position, until_end=True))
    assert values_of(drain(again)) == [b"new"] * 3


@pytest.mark.parametrize("client", ["kafka-python"])
def test_a_marker_emptied_by_compaction_names_the_client_that_can_read_it(broker, connect, keep, name):
    cleaning = {"delete.retention.ms": "0", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    broker.create(name, configs={"cleanup.policy": "compact", **cleaning})
    transactional, plain, cluster = producer(broker, transactional_id=name), producer(broker), connect()
    transactional.init_transactions()
    transactional.begin_transaction()
    transactional.produce(name, b"old", b"key")
    transactional.flush()
    producer(broker, transactional_id=name).init_transactions()  # Aborts, with a marker that is kept.

    def write_and_read():  # The cleaner removes the record, then marks the marker, then empties it.
        plain.produce(name, b"new", b"key")
        plain.flush()
        with closing(KafkaSource(cluster, name, None, until_end=True)) as source:
            drain(source)

    with pytest.raises(StreamNbError, match="--kafka-client librdkafka"):
        eventually(write_and_read, seconds=45, pause=0.2)
    other = keep(Cluster(broker.servers, cluster.settings, load_client("librdkafka")))
    assert set(values_of(drain(keep(KafkaSource(other, name, None, until_end=True))))) == {b"new"}
