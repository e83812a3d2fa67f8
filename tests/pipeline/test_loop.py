"""What the loop tells its observer."""

from itertools import pairwise

from stream_nb.pipeline.engine import Engine
from stream_nb.pipeline.observer import Observer
from tests.command import run_here, write_lines


def test_a_long_turn_beats_between_its_steps(tmp_path, monkeypatch):
    calls, step = [], Engine.step
    monkeypatch.setattr(Observer, "beat", lambda _: calls.append("beat"))
    monkeypatch.setattr(Engine, "step", lambda *given: calls.append("step") or step(*given))
    events = ({"size": number % 7, "class": f"c{number % 900}"} for number in range(5000))
    run_here(write_lines(tmp_path / "events.jsonl", events))
    assert calls.count("step") >= 5
    assert ("step", "step") not in pairwise(calls)
