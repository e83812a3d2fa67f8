import re
import socket
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from stream_nb.errors import StreamNbError
from stream_nb.monitoring.reporter import Reporter

PROMETHEUS = Path(__file__).parents[2] / "docker" / "prometheus"


def ask(url, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=30)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as answer:
        return answer.status, answer.read().decode()


def test_metrics_hold_the_figures_and_hostile_names(served, look, hostile):
    reporter, url = served
    summary = reporter.finish(look(hostile))
    families = text_string_to_metric_families(ask(url, "/metrics")[1])
    values = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    assert values["stream_nb_accuracy", "recent"] == summary["recent"]["accuracy"]
    assert values["stream_nb_drift_alarms_total",] == 1
    for name in hostile:
        assert values["stream_nb_class_f1", *sorted(["all", name])] == summary["per_class"][name]["f1"]


def test_promtool_accepts_the_metrics(served, look, hostile, program):
    reporter, url = served
    for reading in None, look(events=0), look(), look(hostile):
        if reading:
            reporter.finish(reading)
        text = ask(url, "/metrics")[1].encode()
        subprocess.run([program("promtool"), "check", "metrics"], input=text, check=True)


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_accepts_the_rules(program, command):
    subprocess.run([program("promtool"), *command.split()], cwd=PROMETHEUS, check=True)


def test_the_rules_use_metrics_that_exist(served, look):
    reporter, url = served
    reporter.beat(look())
    used = set(re.findall(r"stream_nb_\w+", (PROMETHEUS / "alerts.test.yml").read_text()))
    assert used and used <= set(re.findall(r"(?m)^stream_nb_\w+", ask(url, "/metrics")[1]))


def test_health_fails_when_the_loop_is_stuck_not_when_it_is_idle(served, look, monkeypatch):
    reporter, url = served
    assert url.startswith("http://127.0.0.1:")
    assert ask(url, "/healthz") == (200, "ok\n")
    later = time.monotonic() + 3600
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert ask(url, "/healthz")[0] == 503
    reporter.beat(look(events=0))
    assert ask(url, "/healthz")[0] == 200


def test_slow_clients_hold_up_neither_the_loop_nor_other_clients(served, look):
    reporter, url = served
    address = ("127.0.0.1", urlsplit(url).port)
    with socket.create_connection(address) as mute, socket.socket() as deaf:
        mute.sendall(b"GET /metr")
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        deaf.connect(address)
        deaf.sendall(b"GET / HTTP/1.0\r\n\r\n")
        reporter.beat(look())
        assert "stream_nb_events_total 8000" in ask(url, "/metrics")[1]
        mute.sendall(b"ics HTTP/1.0\r\n\r\n")
        assert mute.recv(12) == b"HTTP/1.0 200"  # Still connected: nobody waited for it to time out.


def test_the_server_only_reads_and_only_answers_to_local_names(served):
    _, url = served
    assert ask(url, "/", "POST")[0] == 501
    assert ask(url, "/model")[0] == 404
    assert ask(url, "/", "HEAD", Host="localhost:1234") == (200, "")
    assert ask(url, "/status.json", Host="elsewhere.invalid")[0] == 403


@pytest.mark.parametrize("address", ["", "http", "localhost", "70000", "-1", "a:b:80", "http://localhost:80"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(StreamNbError, match="PORT or HOST:PORT"), Reporter(None, address):
        pass


def test_a_taken_port_is_refused(served):
    address = urlsplit(served[1]).netloc
    with pytest.raises(StreamNbError, match=f"cannot listen on --http {address}"), Reporter(None, address):
        pass
