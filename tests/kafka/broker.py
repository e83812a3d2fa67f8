"""A real Apache Kafka broker on loopback: in a container if a Docker engine answers, else from Apache's jars.

    python -m tests.kafka.broker [--port 9092] [--partitions 1] [TOPIC...]

STREAM_NB_TEST_BROKER=jars or =docker makes the choice without looking for an engine.
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

VERSION = "4.4.0"
USER, PASSWORD = "alice", "a-test-password"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "stream-nb" / f"kafka-{VERSION}"
LISTENERS = ["PLAINTEXT", "SASL_PLAINTEXT", "SSL", "SASL_SSL"]

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>stream-nb</groupId><artifactId>test-broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>2.0.20</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.20</version>
    </dependency>
  </dependencies>
</project>"""


class NoBrokerError(Exception):
    """This machine has no way to run Kafka."""


class Jars:
    """Runs the broker with the machine's Java."""

    bind = "127.0.0.1"

    def __init__(self, folder, ports):
        if not (shutil.which("java") and (shutil.which("mvn") or (CACHE / "jars").is_dir())):
            raise NoBrokerError("Kafka needs a Docker engine, or Java 25 and Maven 3.10")
        self.folder = self.home = folder
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(CACHE / "lock"):
            if not (CACHE / "jars").is_dir():
                (CACHE / "pom.xml").write_text(POM)
                fetch = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=draft"]
                subprocess.run(fetch, cwd=CACHE, check=True)
                (CACHE / "draft").rename(CACHE / "jars")

    def start(self, script):
        with (self.folder / "broker.log").open("a") as log:
            environment = os.environ | {"CLASSPATH": f"{CACHE}/jars/*"}
            self.process = subprocess.Popen(["sh", "-c", script], env=environment, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Container:
    """Runs the broker in Apache's image. Its folder and ports are the host's, so they outlive a restart."""

    bind = "0.0.0.0"
    home = "/broker"

    def __init__(self, folder, ports):
        self.folder, self.ports = folder, ports

    def start(self, script):
        from testcontainers.core.container import DockerContainer

        self.container = DockerContainer(f"apache/kafka:{VERSION}", env={"CLASSPATH": "/opt/kafka/libs/*"})
        self.container.with_kwargs(entrypoint="sh", user=self.folder.stat().st_uid)
        self.container.with_command(["-c", f"({script}) >> {self.home}/broker.log 2>&1"])
        self.container.with_volume_mapping(self.folder, self.home, "rw")
        for port in self.ports:
            self.container.with_bind_ports(port, ("127.0.0.1", port))
        self.container.start()

    def kill(self):
        self.container.stop()


def choose_runner():
    if choice := os.environ.get("STREAM_NB_TEST_BROKER"):
        return {"jars": Jars, "docker": Container}[choice]
    with suppress(Exception):  # No client library, no socket and no permission all mean no engine.
        import docker

        if docker.from_env(timeout=5).ping():
            return Container
    return Jars


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Broker:
    """One node with a listener for each security protocol. Only USER is subject to access control.

    With `beside`, it is node 2 of that broker's cluster.
    """

    def __init__(self, folder, port=None, beside=None):
        self.folder, self.beside = folder, beside
        *ports, controller_port = free_ports(len(LISTENERS) + 1)
        self.controller_port = beside.controller_port if beside else controller_port
        self.ports = dict(zip(LISTENERS, [port or ports[0], *ports[1:]], strict=True))
        self.servers = f"127.0.0.1:{self.ports['PLAINTEXT']}"
        self.runner = choose_runner()(folder, self.ports.values())
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        request = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        )
        command = [*request.split(), "-keyout", self.key, "-out", self.certificate]
        subprocess.run(command, check=True, capture_output=True)
        (folder / "keystore.pem").write_text(self.key.read_text() + self.certificate.read_text())
        lines = (f"{name}={value}\n" for name, value in self.properties().items())
        (folder / "server.properties").write_text("".join(lines))

    def properties(self):
        home, controller = self.runner.home, f"127.0.0.1:{self.controller_port}"
        security = "org.apache.kafka.common.security"
        logins = {
            "plain": f'{security}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
            "scram-sha-512": f"{security}.scram.ScramLoginModule required;",
        }

        def listeners(host):
            return ",".join(f"{name}://{host}:{port}" for name, port in self.ports.items())

        return {
            "process.roles": "broker" if self.beside else "broker,controller",
            "node.id": 2 if self.beside else 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": listeners(self.runner.bind) + ("" if self.beside else f",CONTROLLER://{controller}"),
            "advertised.listeners": listeners("127.0.0.1"),
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in LISTENERS)]
            ),
            "log.dirs": f"{home}/data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "log.cleaner.backoff.ms": 500,
            "log.index.size.max.bytes": 1 << 20,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": f"{home}/keystore.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": f"{home}/certificate.pem",
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            **{
                f"listener.name.{listener}.{mechanism}.sasl.jaas.config": login
                for listener in ("sasl_plaintext", "sasl_ssl")
                for mechanism, login in logins.items()
            },
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "super.users": "User:ANONYMOUS",
        }

    def start(self):
        home = self.runner.home
        self.runner.start(
            f"test -d {home}/data || java -XX:TieredStopAtLevel=1 kafka.tools.StorageTool format "
            f"--cluster-id stream-nb-test-{self.controller_port:07} --config {home}/server.properties "
            f"--add-scram 'SCRAM-SHA-512=[name={USER},password={PASSWORD}]'; "
            f"exec java -Xmx1g -XX:+UseSerialGC kafka.Kafka {home}/server.properties"
        )
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            with suppress(OSError, KafkaError):
                socket.create_connection(("127.0.0.1", self.ports["PLAINTEXT"])).close()
                with self.admin() as admin:
                    admin.list_group_offsets("any")  # Fails until groups can be served.
                    return
            time.sleep(0.2)
        self.kill()
        raise RuntimeError(f"Kafka did not start:\n{(self.folder / 'broker.log').read_text()[-3000:]}")

    def kill(self):
        self.runner.kill()

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.servers))

    def create(self, topic, partitions=1, configs=None):
        with self.admin() as admin:
            description = {"num_partitions": partitions, "configs": configs or {}}
            admin.create_topics({topic: description}, wait_for_metadata=True)
        return topic

    def url(self, topic, listener="PLAINTEXT"):
        return f"kafka://127.0.0.1:{self.ports[listener]}/{topic}"


@contextmanager
def running(port=None, beside=None):
    """Start a broker with no data, and remove it afterwards."""
    with tempfile.TemporaryDirectory(prefix="stream-nb-kafka-") as folder:
        broker = Broker(Path(folder), port, beside)
        broker.start()
        try:
            yield broker
        finally:
            broker.kill()


def main():
    parser = argparse.ArgumentParser(description="Run a throwaway Kafka broker on loopback.")
    parser.add_argument("topics", nargs="*", default=["events", "labels", "predictions", "rejected"])
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--partitions", type=int, default=1)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        socket.create_server(("127.0.0.1", arguments.port)).close()
    except OSError as error:
        sys.exit(f"cannot listen on port {arguments.port} ({error.strerror}): choose another with --port")
    try:
        with suppress(KeyboardInterrupt), running(arguments.port) as broker:
            for topic in arguments.topics:
                print(broker.url(broker.create(topic, arguments.partitions)))
            print("Kafka is running. Ctrl-C stops it and deletes its data.", flush=True)
            signal.pause()
    except NoBrokerError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
