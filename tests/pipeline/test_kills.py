"""Real processes, stopped at random moments."""

import random
import runpy
import signal
import time
from pathlib import Path

import pytest

from tests.command import size, start, summary, wait_until
from tests.streams import make_events, write_table

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "fraud_log.py"


def arguments(folder, *flags):
    return *flags, "--output", folder / "out.jsonl", "--state", folder / "state", "--checkpoint-every", 0.05


def assert_kills_change_nothing(tmp_path, *flags):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    figures, rng, kills = summary(*arguments(whole, *flags)), random.Random(0), 0
    for share in sorted(rng.uniform(0, 0.8) for _ in range(5)):
        process = start("run", *arguments(broken, *flags))
        goal = share * size(whole / "out.jsonl")
        wait_until(lambda: size(broken / "out.jsonl") > goal or process.poll() is not None)  # noqa: B023
        time.sleep(rng.uniform(0, 0.03))
        process.kill()
        kills += process.wait() == -signal.SIGKILL
    assert kills >= 3
    assert summary(*arguments(broken, *flags)) == figures
    for name in "out.jsonl", "state/rejected.jsonl":
        assert (broken / name).read_bytes() == (whole / name).read_bytes()
    return figures


@pytest.mark.parametrize("flags", [("--model", "aode"), ("--label-delay", 500)], ids=str)
def test_a_replay_survives_kills(flags, tmp_path):
    header, *rows = write_table(tmp_path / "e.csv", make_events(20_000)).read_text().splitlines(keepends=True)
    (tmp_path / "e.csv").write_text(header + "".join([*rows, "a broken line\n"]) * 25)
    figures = assert_kills_change_nothing(tmp_path, tmp_path / "e.csv", "--label", "class", *flags)
    assert (figures["events"], figures["rejected"]) == (500_000, 25)


def test_the_worked_example_survives_kills(tmp_path):
    runpy.run_path(str(EXAMPLE))["write_log"](tmp_path, 80_000)
    late = "--labels", tmp_path / "labels.jsonl", "--id", "id", "--time", "time"
    figures = assert_kills_change_nothing(tmp_path, tmp_path / "events.jsonl", "--label", "fraud", *late)
    assert figures["labelled"] == figures["events"] == 80_000 - figures["rejected"]
    assert figures["accuracy"] > figures["majority_accuracy"]
