"""Writes and reads topics without the code under test."""

import json
import os
import time
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

CLIENTS = ["kafka-python", "librdkafka"]
LONG = bool(os.environ.get("STREAM_NB_LONG_TESTS"))


def producer(broker, **config):
    defaults = {"bootstrap.servers": broker.servers, "enable.idempotence": True, "log_level": 0}
    return Producer(defaults | {name.replace("_", "."): value for name, value in config.items()})


def put(broker, topic, values, partitions=1, **config):
    """Write values, or events as JSON, to the partitions in turn. The nth has the key `kn`."""
    writer = producer(broker, **config)
    for number, value in enumerate(values):
        value = json.dumps(value) if isinstance(value, dict) else value
        writer.produce(topic, value, f"k{number}", partition=number % partitions)
    assert writer.flush(30) == 0


def visible(broker, topic):
    """Return the messages that a `read_committed` reader sees now."""
    config = {"bootstrap.servers": broker.servers, "group.id": "reader", "enable.auto.commit": False}
    config |= {"enable.partition.eof": True, "fetch.wait.max.ms": 10, "log_level": 0}
    messages = []
    with closing(Consumer(config)) as reader:
        unfinished = set(reader.list_topics(topic, 30).topics[topic].partitions)
        reader.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unfinished])
        while unfinished:
            message = reader.poll(30)
            if message.error():
                unfinished.discard(message.partition())
            else:
                messages.append(message)
    return messages


def objects(broker, topic):
    return [json.loads(message.value()) for message in visible(broker, topic)]


def eventually(condition, seconds=90, pause=0.1):
    """Wait for `condition()` to be true, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result
