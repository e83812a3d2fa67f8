import json
import logging
import subprocess
import sys
import time

import pytest

from stream_nb.errors import StreamNbError
from stream_nb.monitoring import pace
from stream_nb.monitoring.pace import Pace, Reading
from stream_nb.monitoring.reporter import Reporter
from stream_nb.monitoring.status import print_status, read_status, summary_of, write_status
from stream_nb.monitoring.text import printable
from stream_nb.monitoring.verdict import verdict


@pytest.fixture
def clock(monkeypatch):
    """A monotonic clock that moves only when told: clock[0] += seconds."""
    now = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def test_status_follows_the_run_and_ends_as_the_summary(tmp_path, look, capsys):
    with Reporter(tmp_path, None) as reporter:
        reporter.beat(look(events=0))
        assert read_status(tmp_path)["run"]["state"] == "running"
        summary = reporter.finish(look(notes=["These figures are optimistic."]))
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary_of(read_status(tmp_path))
    assert (summary["events"], summary["rejected"], summary["run"]["state"]) == (8000, 2, "finished")
    print_status(read_status(tmp_path))
    shown = capsys.readouterr()
    assert shown.err.count("warning: drift: the error rose") == 1
    for text in shown:
        assert f"{summary['accuracy']:.2%}" in text
        assert "Read as number: a" in text
        assert "These figures are optimistic." in text


def test_readings_and_plain_lines_come_only_when_due(look, clock, capsys):
    readings, reading = [], look()
    with Reporter(None, None) as reporter:
        for _ in range(80):
            reporter.beat(lambda: readings.append(1) or reading())
            clock[0] += 0.126
    lines = capsys.readouterr().err.splitlines()
    assert len(readings) == 10
    assert len(lines) == 3
    assert all("50%, 8,000 events" in line and "lag 12" in line and "\x1b" not in line for line in lines)


def test_a_run_refused_before_its_first_beat_leaves_the_status_alone(tmp_path):
    with pytest.raises(StreamNbError), Reporter(tmp_path, None):
        raise StreamNbError("the folder is locked")
    assert list(tmp_path.iterdir()) == []


def test_a_failed_killed_or_hung_run_is_not_called_running(tmp_path, look):
    with pytest.raises(OSError), Reporter(tmp_path, None) as reporter:
        reporter.beat(look())
        raise OSError
    status = read_status(tmp_path)
    assert status["run"]["state"] == "failed"

    with subprocess.Popen([sys.executable, "-c", ""]) as gone:
        pass
    for change, state in ({"pid": gone.pid}, "killed"), ({"updated": 0}, "unresponsive"):
        write_status({**status, "run": {**status["run"], "state": "running", **change}}, tmp_path)
        assert read_status(tmp_path)["run"]["state"] == state


def test_an_unwritable_status_warns_once_and_stops_nothing(tmp_path, look, capsys):
    with Reporter(tmp_path / "gone", None) as reporter:
        reporter.beat(look())
        assert reporter.finish(look())["events"] == 8000
    assert capsys.readouterr().err.count("cannot write the status") == 1


@pytest.mark.parametrize("content", [None, "", "[]", '{"format": 1}', '{"format": 99}'])
def test_a_missing_or_damaged_status_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "status.json").write_text(content)
    with pytest.raises(StreamNbError, match=tmp_path.name):
        read_status(tmp_path)


def test_status_and_report_import_nothing_slow(tmp_path, look):
    with Reporter(tmp_path, None) as reporter:
        reporter.finish(look())
    script = """
import pathlib, sys
from stream_nb.monitoring import page, status
reading = status.read_status(pathlib.Path(sys.argv[1]))
status.print_status(reading), page.render_report(reading)
assert not {"numpy", "numba", "polars", "pydantic", "river"} & set(sys.modules)
import stream_nb.monitoring.reporter
assert not {"scipy.stats", "prometheus_client"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


def test_hostile_names_stay_text_on_the_terminal(look, hostile, capsys):
    names = dict.fromkeys(hostile, 1.0)
    with Reporter(None, None) as reporter:
        logging.getLogger("stream_nb_connectors.files").warning("bad %s", "".join(hostile))
        reporter.finish(look(hostile, source=hostile[5], informative_features=names, notes=hostile))
    shown = capsys.readouterr().err
    assert all(line.isprintable() for line in shown.split("\n"))
    assert f"warning: bad {printable(''.join(hostile))}\n" in shown
    assert all(f"\n{name} " in shown for name in ["[red]x[/bold]", "two\\nlines", "\\x1b[2J\\u202egnp"])


@pytest.mark.parametrize(
    ("overall", "recent", "good", "words"),
    [
        (0.9, 0.9, True, "beats both baselines: it makes 50% fewer errors than repeating the previous label"),
        (0.8, 0.8, False, "The model does not beat repeating the previous label (80.00%)"),
        (0.5, 0.5, False, "does not beat always answering the majority class (60.00%) or repeating"),
        (0.9, 0.7, False, "Over the last 100 labelled events the model does not beat repeating"),
        (0.7, 0.9, False, "Over the last 100 labelled events it beats both"),
    ],
)
def test_the_verdict_is_plain(overall, recent, good, words):
    baselines = {"labelled": 100, "majority_accuracy": 0.6, "no_change_accuracy": 0.8}
    judged = verdict({**baselines, "accuracy": overall, "recent": {**baselines, "accuracy": recent}})
    assert judged["good"] is good
    assert words in judged["text"]


def test_pace_counts_only_this_process_and_keeps_a_bounded_timeline():
    meter = Pace(Reading(0, 1_000_000, 0.5), [[-100, 7, 0], [-50, 7, 0]])
    for second in range(1, 20_001):
        meter.add(Reading(second, 1_000_000 + 100 * second, 0.5 + second / 1e5), second, lag=5)
    expected = {"seconds": 20_000, "events_per_second": 100, "seconds_left": 30_000}
    assert meter.figures(ended=False) == pytest.approx(expected)
    times = [point[0] for point in meter.timeline]
    assert pace.MOST_POINTS / 2 <= len(times) <= pace.MOST_POINTS
    assert times == sorted(times) and times[0] == -100 and times[-1] > 19_900
    assert meter.timeline[-1][1:] == [100, 5]
    assert meter.recent_timeline == [[second, 100, 5] for second in range(20_001 - pace.MOST_POINTS, 20_001)]


def test_time_left_is_known_though_the_first_reading_has_no_progress():
    meter = Pace(Reading(0, 0, None), [])
    for second in 1, 2:
        meter.add(Reading(second, second, second / 4), second, lag=None)
    assert meter.figures(ended=False)["seconds_left"] == 2
