"""Runs the real command in subprocesses, against topics of its own."""

import io
import itertools
import json
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from stream_nb import archive, load
from tests.command import command_line
from tests.kafka.topics import eventually, objects, producer

ROOT = Path(__file__).parents[2]


def event(number):
    dice = random.Random(number)
    size, colour = dice.gauss(0, 1), dice.choice(["red", "green", "blue"])
    label = "yes" if size + (colour == "red") + dice.gauss(0, 0.5) > 0.3 else "no"
    return {"n": number, "size": round(size, 4), "colour": colour, "class": label}


def model_bytes(state):
    file = io.BytesIO()
    archive.write(load(state).state(), file)
    return file.getvalue()


class Process(subprocess.Popen):
    def __init__(self, command, stem, environment):
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            super().__init__(list(map(str, command)), stdout=out, stderr=err, cwd=ROOT, env=environment)

    @property
    def said(self):
        return self._err.read_text()

    @property
    def is_stopped(self):
        assert self.poll() is None, self.said
        return os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG) is not None

    def summary(self):
        assert self.wait(180) == 0, self.said
        assert "Traceback" not in self.said, self.said
        return json.loads(self._out.read_text())

    def stop(self):
        self.terminate()
        return self.summary()

    def refusal(self):
        assert self.wait(90) > 0, self.said
        assert "Traceback" not in self.said, self.said
        return self.said


class App:
    def __init__(self, broker, name, folder, client):
        self.broker, self.name, self.folder, self.client = broker, name, folder, client
        self.events, self.predictions = f"{name}-events", f"{name}-predictions"
        self.options = ["--id", "n"]
        self.kafka = {"timeout": 4}
        self.written = 0
        self.processes = []
        self._numbers = itertools.count()

    def create(self, partitions=1):
        self.partitions = partitions
        self.broker.create(self.events, partitions)
        self.broker.create(self.predictions)
        return self

    def launch(self, *arguments, fault=None, **kafka):
        variables = {
            f"STREAM_NB_KAFKA__{key.upper()}": str(value) for key, value in (self.kafka | kafka).items()
        }
        command = [sys.executable, "-m", "tests.kafka.faulty", *fault] if fault else command_line()
        stem = self.folder / f"process-{next(self._numbers)}"
        self.processes.append(Process([*command, *arguments], stem, os.environ | variables))
        return self.processes[-1]

    def start(self, *options, state="state", source=None, output=None, **others):
        source, output = source or self.broker.url(self.events), output or self.broker.url(self.predictions)
        return self.launch(
            *(
                "run",
                source,
                "--label",
                "class",
                "--output",
                output,
                "--state",
                self.folder / state,
                "--json",
            ),
            *("--app-id", self.name, "--kafka-client", self.client, *self.options, *options),
            **others,
        )

    def finish(self, *options, **others):
        return self.start("--until-end", *options, **others).summary()

    def producer_step(self, step):
        return f"stream_nb_connectors.kafka.clients.{self.client.replace('-', '_')}:Producer.{step}"

    def records(self, number):
        """Return the topic and value of each record that stands for an event."""
        return [(self.events, event(number))]

    def write(self, count, writer=None):
        own = producer(self.broker) if writer is None else writer
        for number in range(self.written, self.written + count):
            for topic, value in self.records(number):
                partition = number % self.partitions if topic == self.events else 0
                own.produce(topic, json.dumps(value), f"k{number}", partition=partition)
        self.written += count
        assert writer is own or own.flush(30) == 0

    @contextmanager
    def flowing(self, rate=300):
        """Write events in the background."""
        writer, done = producer(self.broker, reconnect_backoff_max_ms=500), threading.Event()

        def flow():
            while not done.wait(0.02):
                self.write(rate // 50, writer)
                writer.poll(0)

        with ThreadPoolExecutor(1) as background:
            flowed = background.submit(flow)
            try:
                yield writer
            finally:
                done.set()
                flowed.result()
        assert writer.flush(60) == 0

    def committed(self):
        with self.broker.admin() as admin:
            marks = admin.list_group_offsets(self.name)[self.name]
        return sum(mark.offset for partition, mark in marks.items() if partition.topic == self.events)

    def wait_for_progress(self, process):
        before = self.committed()
        eventually(lambda: self.committed() > before or process.poll() is not None)
        assert process.poll() is None, process.said

    def emitted(self):
        """Return the visible predictions, having checked that each event written has exactly one."""
        time.sleep(0.2)  # A commit is acknowledged before its markers are written.
        predictions = objects(self.broker, self.predictions)
        seen, due = Counter(int(each["id"]) for each in predictions), Counter(range(self.written))
        assert seen == due, f"missing: {sorted(due - seen)}; repeated: {sorted(seen - due)}"
        return predictions

    def check_against_an_unbroken_run(self, summary, state="state"):
        predictions = self.emitted()
        source, output = self.folder / "in-order.jsonl", self.folder / "unbroken.jsonl"
        source.write_text("".join(json.dumps(event(int(each["id"]))) + "\n" for each in predictions))
        expected = self.start(source=source, output=output, state="unbroken").summary()
        assert predictions == list(map(json.loads, output.read_text().splitlines()))
        assert model_bytes(self.folder / state) == model_bytes(self.folder / "unbroken")
        for figure in "events", "labelled", "accuracy", "log_loss":
            assert summary[figure] == expected[figure]

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
