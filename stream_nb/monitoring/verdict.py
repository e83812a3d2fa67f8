"""What the figures mean, in plain sentences."""

from collections.abc import Mapping
from typing import Any

from stream_nb.monitoring.text import percent

BASELINES = {
    "majority_accuracy": "always answering the majority class",
    "no_change_accuracy": "repeating the previous label",
}


def verdict(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Say whether the model beats both baselines, overall and lately. `good` is None if unknown."""
    if not figures["labelled"]:
        return {"good": None, "text": "No labelled event has been scored yet."}
    recent = figures["recent"]
    overall, lately = _unbeaten(figures), _unbeaten(recent)
    window = f"the last {recent['labelled']:,} labelled events"
    if overall:
        text = f"The model does not beat {overall}."
        text += "" if lately else f" Over {window} it beats both baselines."
    elif lately:
        text = f"Over {window} the model does not beat {lately}. Over the whole run it beats both baselines."
    else:
        best = max(BASELINES, key=lambda name: figures[name])
        saved = (figures["accuracy"] - figures[best]) / (1 - figures[best])
        share = f"{saved:.0%}" if 0.01 <= saved <= 0.99 else percent(saved)
        text = f"The model beats both baselines: it makes {share} fewer errors than {BASELINES[best]}."
    return {"good": not (overall or lately), "text": text}


def describe_alarm(alarm: Mapping[str, Any]) -> str:
    return (
        f"the error rose from {alarm['error_before']:.1%} to {alarm['error_after']:.1%} "
        f"at labelled event {alarm['labelled']:,}"
    )


def _unbeaten(figures: Mapping[str, Any]) -> str:
    names = [
        f"{what} ({percent(figures[name])})"
        for name, what in BASELINES.items()
        if figures[name] >= figures["accuracy"]
    ]
    return f"{' or '.join(names)}: it scores {percent(figures['accuracy'])}" if names else ""
