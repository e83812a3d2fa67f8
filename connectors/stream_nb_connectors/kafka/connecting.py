"""Opens kafka-python's clients, and bounds and translates what they do."""

import logging
import re
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from kafka.errors import KafkaError
from kafka.net.compat import KafkaNetClient

from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb_connectors.kafka.clients import RETRY_MS, failure
from stream_nb_connectors.kafka.settings import KafkaSettings


class _ConnectionFailures(logging.Handler):
    """Keeps the reason why the last connection failed, which kafka-python logs but does not raise."""

    last = ""

    def emit(self, record: logging.LogRecord) -> None:
        match = re.search("Connection (?:failed|lost): (?:KafkaConnectionError: )*(.+)", record.getMessage())
        # The deadline cuts the last try short, which says nothing about the tries before it.
        if match and not re.search("(?i)time(d )?out", match[1]):
            self.last = match[1]


_failures = _ConnectionFailures()
# The library's own log repeats each failed retry and, at debug level, prints the password.
library_log = logging.getLogger("kafka")
library_log.setLevel(logging.ERROR)
library_log.propagate = False
library_log.addHandler(_failures)


def connect(kind: Callable[..., Any], servers: str, settings: KafkaSettings, **options: Any) -> Any:
    """Return a connected consumer, producer or admin client of kafka-python."""
    networks = []

    def open_network(**config: Any) -> Any:
        networks.append(KafkaNetClient(**config))
        return networks[-1]

    _failures.last = "no answer"
    try:
        return kind(
            bootstrap_servers=servers,
            client_id="stream-nb",
            kafka_client=open_network,
            bootstrap_timeout_ms=int(settings.timeout * 500),
            request_timeout_ms=int(settings.timeout * 1000),
            retry_backoff_ms=RETRY_MS,
            reconnect_backoff_max_ms=1000,
            security_protocol=settings.security_protocol,
            ssl_context=_tls_context(settings) if "SSL" in settings.security_protocol else None,
            sasl_mechanism=settings.sasl_mechanism,
            sasl_plain_username=settings.sasl_username,
            sasl_plain_password=settings.sasl_password and settings.sasl_password.get_secret_value(),
            **options,
        )
    except KafkaError as error:
        for network in networks:  # A constructor that fails leaves its thread and sockets behind.
            network.close()
        # A broker hangs up on a bad login, and the library often drops the answer that came just before.
        if settings.sasl_username and re.search("Sasl|disconnected", f"{error} {_failures.last}"):
            raise InterruptionError(
                f"Kafka at {servers} refused the login of {settings.sasl_username!r}: check "
                "kafka.sasl_username, kafka.sasl_password, kafka.sasl_mechanism and kafka.tls"
            ) from error
        raise InterruptionError(
            f"cannot reach Kafka at {servers} over {settings.security_protocol} ({_failures.last}): "
            "check the address, and the TLS and SASL settings"
        ) from error


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca_file)
        if settings.tls_cert_file:
            password = settings.tls_key_password.get_secret_value() if settings.tls_key_password else ""
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file, password)
    except OSError as error:
        raise StreamNbError(
            f"cannot use the TLS files ({error}): check that the kafka.tls_ settings name PEM files, "
            "and kafka.tls_key_password"
        ) from error
    return context


@contextmanager
def translating(servers: str) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise failure(servers, getattr(error, "errno", None), str(error) or type(error).__name__) from error


def within[Result](seconds: float, servers: str, call: Callable[[], Result]) -> Result:
    """Make a call that has no timeout of its own. One that overruns is left behind on its thread."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="kafka-call", daemon=True).start()
    try:
        with translating(servers):
            return outcome.result(seconds)
    except TimeoutError:
        raise InterruptionError(f"Kafka at {servers} did not answer within {seconds:g} s") from None
