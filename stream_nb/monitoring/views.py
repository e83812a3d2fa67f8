"""A status laid out for a terminal. Users' text goes in as `Text`, so it is never read as markup."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from stream_nb.monitoring.status import Status
from stream_nb.monitoring.text import counted, decimal, duration, percent, printable, size
from stream_nb.monitoring.verdict import describe_alarm, verdict

SPARKS = "▁▂▃▄▅▆▇█"
SPARK_WIDTH = 40
MOST_CLASSES = 10
MOST_FIELDS = 30
MOST_FEATURES = 5

_STATES = {
    "running": ("Running", "green"),
    "finished": ("Finished", "green"),
    "stopped": ("Stopped", "yellow"),
    "failed": ("Stopped by an error", "red"),
    "killed": ("Not running (killed)", "red"),
    "unresponsive": ("Not responding", "red"),
}
_MEASURES = (
    ("Accuracy", "accuracy", percent),
    ("  majority baseline", "majority_accuracy", percent),
    ("  previous-label baseline", "no_change_accuracy", percent),
    ("Kappa", "kappa", decimal),
    ("Log loss", "log_loss", decimal),
    ("Calibration error", "calibration_error", decimal),
    ("ROC AUC", "roc_auc", decimal),
    ("Average precision", "average_precision", decimal),
)
_LATE_COUNTS = {
    "labels_early": "came before their event",
    "labels_repeated": "repeated",
    "labels_unmatched": "matched no event",
    "events_expired": "never came",
}


def progress_line(status: Status) -> str:
    """One line for a log."""
    figures, progress = status["figures"], status["run"]["progress"]
    parts = [] if progress is None else [f"{progress:.0%}"]
    parts += _counts(status) + _pace(status["run"])
    if figures["labelled"]:
        parts.append(
            f"accuracy {percent(figures['accuracy'])} (majority {percent(figures['majority_accuracy'])}, "
            f"previous label {percent(figures['no_change_accuracy'])}), "
            f"recent accuracy {percent(figures['recent']['accuracy'])}"
        )
    return ", ".join(parts)


def live_view(status: Status) -> RenderableType:
    """What is redrawn while the run goes on."""
    return Group(*_heading(status), *_quality(status["figures"]))


def full_view(status: Status) -> RenderableType:
    """The final summary, which is also what `stream-nb status` shows."""
    figures = status["figures"]
    judged = verdict(figures)
    return Group(
        *_heading(status),
        *_quality(figures),
        *_classes(figures),
        *_details(status),
        "",
        Text(judged["text"], style={True: "bold green", False: "bold yellow", None: ""}[judged["good"]]),
        *(Text(printable(note), style="yellow") for note in status["run"]["notes"]),
    )


def sparkline(values: Sequence[float]) -> Text:
    width = min(len(values), SPARK_WIDTH)
    groups = [values[i * len(values) // width : (i + 1) * len(values) // width] for i in range(width)]
    means = [sum(group) / len(group) for group in groups]
    low, high = min(means), max(means)
    # A floor on the range keeps a steady accuracy from looking like a wild one.
    scale = (len(SPARKS) - 1) / max(high - low, 0.05)
    bars = "".join(SPARKS[-1 - round((high - mean) * scale)] for mean in means)
    return Text.assemble((bars, "cyan"), (f" {low:.1%} to {high:.1%}", "dim"))


def _heading(status: Status) -> Iterator[RenderableType]:
    run = status["run"]
    state, colour = _STATES[run["state"]]
    age = time.time() - run["updated"]
    since = f" (as of {duration(age)} ago)" if age >= 5 else ""
    yield Text.assemble((state, f"bold {colour}"), printable(f": {run['model']} on {run['source']}"), since)
    if run["state"] == "running" and run["progress"] is not None:
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(1, run["progress"], width=SPARK_WIDTH), f"{run['progress']:.0%}")
        yield row
    yield Text(", ".join(_counts(status) + _pace(run)))


def _counts(status: Status) -> list[str]:
    figures, waiting = status["figures"], status["run"]["waiting_labels"]
    parts = [counted(figures["events"], "event"), f"{figures['labelled']:,} labelled"]
    return (
        parts + [f"{figures['rejected']:,} rejected"] + [f"{waiting:,} waiting for a label"] * bool(waiting)
    )


def _pace(run: Mapping[str, Any]) -> list[str]:
    parts = []
    if run["events_per_second"]:
        parts.append(f"{run['events_per_second']:,.{0 if run['events_per_second'] >= 10 else 1}f} events/s")
    if run["lag"] is not None:
        parts.append(f"lag {run['lag']:,}")
    if run["seconds_left"] is not None and run["state"] == "running":
        parts.append(f"{duration(run['seconds_left'])} left")
    return parts


def _table(first: str, *others: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(first, min_width=25, max_width=36, no_wrap=True)
    for header in others:
        table.add_column(header, justify="right", min_width=9)
    return table


def _quality(figures: Mapping[str, Any]) -> Iterator[RenderableType]:
    if not figures["labelled"]:
        return
    recent = figures["recent"]
    spans = {"whole run": figures}
    if recent["labelled"] < figures["labelled"]:
        spans[f"last {recent['labelled']:,}"] = recent
    table = _table("", *spans)
    for title, name, show in _MEASURES:
        if figures[name] is not None:
            cells = (show(span[name]) for span in spans.values())
            table.add_row(title, *cells, style="bold" if name == "accuracy" else "")
    yield from ("", table)
    if len(figures["history"]["accuracy"]) > 1:
        yield from ("", Text("Accuracy over the run ") + sparkline(figures["history"]["accuracy"]))
    if alarms := figures["drift_alarms"]:
        latest = describe_alarm(figures["latest_alarms"][-1])
        yield Text(f"{counted(alarms, 'drift alarm')}; last, {latest}", style="yellow")


def _classes(figures: Mapping[str, Any]) -> Iterator[RenderableType]:
    if not figures["labelled"]:
        return
    table = _table("Class", "events", "precision", "recall", "F1")
    for name in figures["confusion"]["classes"][:MOST_CLASSES]:
        scores = figures["per_class"][name]
        title = Text.assemble(printable(name), (" (positive)" if name == figures["positive"] else "", "dim"))
        rates = percent(scores["precision"]), percent(scores["recall"]), decimal(scores["f1"])
        table.add_row(title, f"{scores['support']:,}", *rates)
    if (more := len(figures["per_class"]) - MOST_CLASSES) > 0:
        table.add_row(f"and {more:,} more", style="dim")
    yield from ("", table)


def _details(status: Status) -> Iterator[RenderableType]:
    figures, run = status["figures"], status["run"]
    kinds: dict[str, list[str]] = {}
    for name, kind in run["fields"].items():
        kinds.setdefault(kind, []).append(name)
    lines = {f"Read as {kind}": _listed(names, MOST_FIELDS) for kind, names in kinds.items()}
    lines["Most informative"] = ", ".join(list(run["informative_features"])[:MOST_FEATURES])
    lines["Labels"] = ", ".join(
        f"{figures[key]:,} {what}" for key, what in _LATE_COUNTS.items() if figures[key]
    )
    lines["Model"] = size(run["model_bytes"])
    if run["checkpoint_time"] is not None:
        lines["Model"] += f", checkpointed {duration(time.time() - run['checkpoint_time'])} ago"
    yield ""
    for title, line in lines.items():
        if line:
            yield Text.assemble((printable(f"{title}: "), "dim"), printable(line))


def _listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
