"""What the Kafka benchmarks share: topics full of events, and the real command run on them."""

import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache

import polars as pl
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks.harness import DATA
from tests.kafka.broker import Broker
from tests.kafka.topics import producer

_numbers = itertools.count()


@cache
def events(data_set: str = "elec2") -> list[bytes]:
    """Return a data set as JSON objects, with the label under `class`."""
    frame = pl.read_csv(DATA / f"{data_set}.csv.gz", infer_schema_length=None)
    frame = frame.with_columns(pl.nth(-1).cast(pl.String)).rename({frame.columns[-1]: "class"})
    return frame.write_ndjson().encode().splitlines()


def repeated(count: int) -> Iterable[bytes]:
    return itertools.islice(itertools.cycle(events()), count)


def new_topic(broker: Broker, values: Iterable[bytes] = (), partitions: int = 1) -> str:
    topic = broker.create(f"topic-{next(_numbers)}", partitions)
    fill(broker, topic, values, partitions)
    return topic


def fill(broker: Broker, topic: str, values: Iterable[bytes], partitions: int = 1) -> None:
    writer = producer(broker, compression_type="lz4", queue_buffering_max_messages=0)
    for number, value in enumerate(values):
        writer.produce(topic, value, partition=number % partitions)
        if number % 100_000 == 0:
            writer.flush()
    writer.flush()


def reader(broker: Broker, topic: str) -> closing[Consumer]:
    """Return a `read_committed` consumer of a topic of one partition."""
    consumer = Consumer(
        {"bootstrap.servers": broker.servers, "group.id": "reader", "enable.auto.commit": False}
    )
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    return closing(consumer)


@contextmanager
def process(command: list[str], broker: Broker, **environment: str) -> Iterator[subprocess.Popen]:
    """Run a command in the background, and show what it said if the block fails."""
    said = broker.folder / f"said-{next(_numbers)}"
    with said.open("w") as errors:
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=os.environ | environment)
    try:
        yield child
    except Exception:
        print(said.read_text(), file=sys.stderr)
        raise
    finally:
        child.kill()
        child.wait()


def run_command(broker: Broker, source: str, output: str, client: str, state: str = "") -> list[str]:
    return [
        *(sys.executable, "-m", "stream_nb", "run", broker.url(source), "--label", "class"),
        *("--output", broker.url(output), "--kafka-client", client, "--json"),
        *("--state", str(broker.folder / f"state-{output}{state}")),
    ]


def summary(child: subprocess.Popen) -> dict:
    text, _ = child.communicate()
    assert child.returncode == 0
    return json.loads(text)


def paced(broker: Broker, topic: str, rate: int, seconds: float) -> Iterator[int]:
    """Publish events at a steady rate, each keyed by when it was sent, and yield how many so far."""
    # An idempotent producer would hold its first events for half a second, waiting for its id.
    writer, start = producer(broker, linger_ms=1, enable_idempotence=False), time.time()
    for number, value in enumerate(repeated(int(rate * seconds))):
        time.sleep(max(start + number / rate - time.time(), 0))
        writer.produce(topic, value, repr(time.time()))
        writer.poll(0)
        yield number + 1
    writer.flush()
