"""Monitoring as a user meets it."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

from stream_nb.monitoring.status import read_status
from tests.command import read_lines, run_here, start, stream_nb, wait_until, write_lines

CHANGE = 6000


@pytest.fixture
def events(tmp_path):
    """A noisy threshold on one feature, which moves to the other feature at `CHANGE`."""
    x, y, noise = np.random.default_rng(0).normal(size=(3, 9000))
    high = np.where(np.arange(9000) < CHANGE, x, y) + noise / 3 > 0.5
    rows = zip(x, y, np.where(high, "high", "low"), strict=True)
    return write_lines(tmp_path / "events.jsonl", [{"x": a, "y": b, "class": c} for a, b, c in rows])


@pytest.mark.parametrize("flags", [{}, {"label_delay": 300}])
def test_the_summary_equals_scikit_learn_on_the_written_predictions(tmp_path, events, flags):
    summary = run_here(events, output=tmp_path / "out.jsonl", **flags)
    written = read_lines(tmp_path / "out.jsonl")[: summary["labelled"]]
    truth = np.array([event["class"] for event in read_lines(events)[: len(written)]])
    said = [line["prediction"] or "nothing" for line in written]
    high, low = np.array([[line["proba"].get(name, 0) for line in written] for name in ["high", "low"]])

    assert len(written) >= 8700
    assert summary["accuracy"] == metrics.accuracy_score(truth, said)
    assert summary["kappa"] == approx(metrics.cohen_kappa_score(truth, said))
    assert summary["log_loss"] == approx(-np.log(np.where(truth == "high", high, low).clip(1e-15)).mean())
    assert summary["roc_auc"] == approx(metrics.roc_auc_score(truth == "high", high), abs=0.001)
    assert (
        summary["confusion"]["counts"]
        == metrics.confusion_matrix(truth, said, labels=["low", "high"]).tolist()
    )
    assert [CHANGE < alarm["labelled"] <= CHANGE + 1000 for alarm in summary["latest_alarms"]] == [True]


def test_an_idle_run_keeps_its_status_and_metrics_current_until_it_is_killed(tmp_path, events):
    state = tmp_path / "state"
    flags = ["--label", "class", "--model", "nb", "--follow", "--state", state, "--http", 0]
    with start("run", events, *flags, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "Dashboard at" in line).split()[-1]
            wait_until(
                lambda: (state / "status.json").exists() and read_status(state)["figures"]["events"] == 9000
            )
            updated = read_status(state)["run"]["updated"]
            wait_until(lambda: read_status(state)["run"]["updated"] > updated)
            with build_opener(ProxyHandler({})).open(url + "metrics") as answer:
                assert b"stream_nb_events_total 9000" in answer.read()
            assert json.loads(stream_nb("status", state, "--json").stdout)["run"]["state"] == "running"
        finally:
            process.kill()
    assert "Not running" in stream_nb("status", state).stdout
    assert stream_nb("report", state).returncode == 0
    assert '"state": "killed"' in (state / "report.html").read_text(encoding="utf-8")


def test_a_terminal_gets_the_live_view_and_then_the_summary(events):
    reader, terminal = pty.openpty()
    flags = ["--label", "class", "--model", "nb"]
    shown = b""
    with start("run", events, *flags, stderr=terminal, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(terminal)
        with os.fdopen(reader, "rb", buffering=0) as screen, suppress(OSError):  # Linux ends with EIO.
            while chunk := screen.read(4096):
                shown += chunk
    live, _, summary = shown.decode().partition("Finished")
    assert process.returncode == 0
    assert "Running" in live and "\x1b[2K" in live
    assert "Accuracy over the run" in summary and "baseline" in summary
