import shutil
from dataclasses import replace

import numpy as np
import pytest

from stream_nb.monitoring.monitor import Monitor, Outcomes
from stream_nb.monitoring.reporter import Reporter, Vitals

HOSTILE = [
    "<script>window.hacked = 1</script>",
    "</script><img src=x onerror='window.hacked = 1'>",
    "[red]x[/bold]",
    'a"b\\',
    "two\nlines",
    "\x1b[2J\u202egnp",
    "__proto__",
    "$data 好瓜",
]
VITALS = Vitals(0.5, 12, 3, None, 4096, "nb", "events.csv", {"b": 0.1, "a": 0.3}, {"a": "number"}, [])


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def outcomes():
    """Make the outcomes of a fair model. As in a run, a class has no probability until it has been seen."""

    def make(events, classes=2, *, sharpness=2.0, bias=0.0, seed=0):
        random = np.random.default_rng(seed)
        logits = sharpness * random.normal(size=(events, classes)) - bias * np.arange(classes)
        truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1).astype(np.int32)
        counts = np.eye(classes)[truth].cumsum(axis=0) - np.eye(classes)[truth]
        odds = np.where(counts > 0, np.exp(logits - logits.max(axis=1, keepdims=True)) + 1e-300, np.nan)
        proba = odds / np.nansum(odds, axis=1, keepdims=True)
        guesses = np.array([np.nan_to_num(proba).argmax(axis=1), counts.argmax(axis=1), np.roll(truth, 1)])
        guesses[:, :1] = -1
        prediction, majority, previous = guesses.astype(np.int32)
        return Outcomes(truth, prediction, proba, majority, previous)

    return make


@pytest.fixture(scope="session")
def look(outcomes):
    """Make what the loop hands to a reporter. The error rises halfway through the events."""

    def make(classes=("no", "yes"), events=8000, **vitals):
        monitor = Monitor()
        if events:
            monitor.record(outcomes(events // 2, len(classes), sharpness=8), classes)
            monitor.record(outcomes(events // 2, len(classes), sharpness=1), classes)
            monitor.count(events=events, rejected=2)
        return lambda: (monitor, replace(VITALS, **vitals))

    return make


@pytest.fixture
def served(caplog):
    """A reporter that serves on a free loopback port, and its URL."""
    with Reporter(None, "0") as reporter:
        yield reporter, caplog.messages[-1].split()[-1]


@pytest.fixture(scope="session")
def program(lacking):
    return lambda name: shutil.which(name) or lacking(f"{name} is not on the PATH")
