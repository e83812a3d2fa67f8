import uuid
from contextlib import ExitStack, closing

import pytest

from stream_nb_connectors.kafka.clients import load_client
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.settings import KafkaSettings
from tests.kafka.app import App
from tests.kafka.broker import NoBrokerError, running
from tests.kafka.topics import CLIENTS


@pytest.fixture(scope="session")
def broker(lacking):
    with ExitStack() as stack:
        try:
            started = stack.enter_context(running())
        except NoBrokerError as error:
            lacking(str(error))
        yield started


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def name():
    """A name that no other test's topics, groups or transactions begin with."""
    return f"t{uuid.uuid4().hex[:10]}"


@pytest.fixture
def keep():
    """Call with something that must be closed after the test."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def connect(broker, client, keep):
    def connect(listener="PLAINTEXT", **settings):
        servers = f"127.0.0.1:{broker.ports[listener]}"
        return keep(Cluster(servers, KafkaSettings(**settings), load_client(client)))

    return connect


@pytest.fixture
def app(broker, name, tmp_path, client, keep):
    return keep(App(broker, name, tmp_path, client))
