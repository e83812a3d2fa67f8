"""A status as Prometheus metrics. A figure that is undefined has no sample."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from stream_nb.monitoring.status import Status

_COUNTERS = {
    "events": "Events accepted.",
    "labelled": "Predictions scored against a label.",
    "rejected": "Records rejected.",
    "drift_alarms": "Times that the error rose.",
    "labels_early": "Labels that came before their event.",
    "labels_repeated": "Labels for an event that already had one.",
    "events_expired": "Events whose label never came.",
}
_QUALITY = {
    "accuracy": "Share of labelled events predicted right.",
    "majority_accuracy": "Accuracy of always answering the majority class.",
    "no_change_accuracy": "Accuracy of repeating the previous label.",
    "kappa": "Cohen's kappa.",
    "log_loss": "Mean log loss.",
    "macro_f1": "Mean F1 of the classes.",
    "calibration_error": "Expected calibration error.",
    "roc_auc": "Area under the ROC curve of a binary task.",
    "average_precision": "Average precision of a binary task.",
}
_PER_CLASS = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
_RUN = {
    "events_per_second": ("throughput", "Events a second, over the last ten seconds."),
    "lag": ("lag_records", "Records that this worker has still to read."),
    "progress": ("progress_ratio", "Share of a finite source that has been read."),
    "waiting_labels": ("waiting_events", "Events that wait for their label."),
    "model_bytes": ("model_bytes", "Size of the model's tables."),
}


def render_metrics(status: Status | None, silence: float) -> str:
    return generate_latest(_StatusCollector(status, silence)).decode()


@dataclass
class _StatusCollector(Collector):
    status: Status | None
    silence: float

    def collect(self) -> Iterator[Metric]:
        yield from PROCESS_COLLECTOR.collect()
        yield GaugeMetricFamily("stream_nb_loop_silence_seconds", "Time since the loop turned.", self.silence)
        if self.status:
            yield from _run_metrics(self.status)
            yield from _quality_metrics(self.status)


def _run_metrics(status: Status) -> Iterator[Metric]:
    run = status["run"]
    yield InfoMetricFamily("stream_nb_run", "The learner in use.", {"model": run["model"]})
    for name, meaning in _COUNTERS.items():
        yield CounterMetricFamily(f"stream_nb_{name}", meaning, status["figures"][name])
    unmatched = status["figures"]["labels_unmatched"]  # It falls when their events come.
    yield GaugeMetricFamily("stream_nb_labels_unmatched", "Labels that have no event so far.", unmatched)
    for key, (name, meaning) in _RUN.items():
        if run[key] is not None:
            yield GaugeMetricFamily(f"stream_nb_{name}", meaning, run[key])
    yield GaugeMetricFamily(
        "stream_nb_checkpoint_age_seconds",
        "Time since the last checkpoint or, before the first, since the start.",
        time.time() - (run["checkpoint_time"] or run["started"]),
    )


def _quality_metrics(status: Status) -> Iterator[Metric]:
    windows = {"all": status["figures"], "recent": status["figures"]["recent"]}
    for name, meaning in _QUALITY.items():
        family = GaugeMetricFamily(f"stream_nb_{name}", meaning, labels=["window"])
        for window, figures in windows.items():
            if figures[name] is not None:
                family.add_metric([window], figures[name])
        yield family
    for name, title in _PER_CLASS.items():
        meaning = f"{title} of each of the most frequent classes."
        family = GaugeMetricFamily(f"stream_nb_class_{name}", meaning, labels=["window", "class"])
        for window, figures in windows.items():
            for label in status["figures"]["confusion"]["classes"]:
                if (value := figures["per_class"][label][name]) is not None:
                    family.add_metric([window, label], value)
        yield family
