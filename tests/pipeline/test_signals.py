"""Real processes, asked to stop by SIGTERM or Ctrl-C."""

import json
import signal
import subprocess
import sys

import pytest

from tests.command import read_lines, size, start, stream_nb, summary, wait_until
from tests.streams import make_events, write_table

CTRL_C_IN_A_QUERY = """
import signal
from stream_nb.cli.stopping import stopping_on_signals

def press_ctrl_c(column):
    signal.raise_signal(signal.SIGINT)
    return column

with stopping_on_signals() as stop:
    import polars as pl

    query = pl.LazyFrame({"n": [1, 2]}).select(pl.col("n").map_batches(press_ctrl_c, pl.Int64)).sum()
    print(query.collect().item(), stop.is_set())
"""


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_signal_writes_a_last_checkpoint(number, code, tmp_path):
    log = write_table(tmp_path / "e.csv", make_events(100))
    flags = log, "--label", "class", "--model", "nb", "--output", "out", "--checkpoint-every", 999
    process = start("run", *flags, "--follow", "--json", cwd=tmp_path, stdout=subprocess.PIPE)
    try:
        wait_until(lambda: size(tmp_path / "out"))
        second = stream_nb("run", *flags, "--follow", cwd=tmp_path)
        assert (second.returncode, "another run is using" in second.stderr) == (1, True)
        status = "status", tmp_path / "stream-nb-state", "--json"
        wait_until(lambda: json.loads(stream_nb(*status).stdout)["events"] == 100)
    finally:
        process.send_signal(number)
    assert json.loads(process.communicate()[0])["events"] == 100
    assert process.returncode == code
    assert stream_nb("predict", "stream-nb-state", log, cwd=tmp_path).stdout.count('"good":') == 100
    assert len(read_lines(tmp_path / "out")) == 100


def test_ctrl_c_lets_a_polars_query_finish():
    done = subprocess.run([sys.executable, "-c", CTRL_C_IN_A_QUERY], capture_output=True, text=True)
    assert done.stdout == "3 True\n", done.stderr


def test_ctrl_c_in_a_busy_replay_keeps_all_that_was_learned(tmp_path):
    header, *rows = write_table(tmp_path / "e.csv", make_events(20_000)).read_text().splitlines(keepends=True)
    (tmp_path / "e.csv").write_text(header)
    flags = "e.csv", "--label", "class", "--model", "nb", "--output", "out", "--checkpoint-every", 999
    for _ in range(3):
        with (tmp_path / "e.csv").open("a") as log:
            log.writelines(rows * 15)
        written = size(tmp_path / "out")
        process = start("run", *flags, "--follow", "--json", cwd=tmp_path, stdout=subprocess.PIPE)
        try:
            wait_until(lambda: size(tmp_path / "out") > written)  # noqa: B023
        finally:
            process.send_signal(signal.SIGINT)
        assert json.loads(process.communicate()[0])["events"] == (tmp_path / "out").read_bytes().count(b"\n")
        assert process.returncode == 130


def test_a_stopped_predict_does_not_pass_for_a_whole_one(tmp_path):
    log, out = write_table(tmp_path / "e.csv", make_events(100)), tmp_path / "out"
    summary(log, "--label", "class", "--model", "nb", "--state", tmp_path / "state")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with start("predict", tmp_path / "state", "-", "--output", out, **pipes) as process:
        process.stdin.write(log.read_text())
        process.stdin.flush()
        wait_until(lambda: size(out))
        process.terminate()
        assert process.wait(60) == 1
        assert "predictions are incomplete" in process.stderr.read()
    assert len(read_lines(out)) == 100
