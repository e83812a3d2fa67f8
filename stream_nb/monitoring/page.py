"""The dashboard: one HTML file that holds its styles, scripts and data."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template

from stream_nb.monitoring.status import Status
from stream_nb.monitoring.verdict import verdict

_STYLES = ("uPlot.min.css", "dashboard.css")
_SCRIPTS = ("uPlot.iife.min.js", "format.js", "charts.js", "tables.js", "dashboard.js")


def render_report(status: Status) -> str:
    """Return the page as a file that stands alone."""
    return _render(status, "report")


def render_dashboard(status: Status | None) -> str:
    """Return the page that keeps asking its server for the latest status."""
    return _render(status, "live")


def page_data(status: Status | None) -> str:
    """Return the JSON that the page draws. It is safe inside a script element."""
    if status is None:
        return "null"
    # The page gets passed around, so it names neither the machine nor the process.
    run = {key: value for key, value in status["run"].items() if key not in ("host", "pid")}
    # As pairs, because JavaScript would put names that are whole numbers first.
    run["informative_features"] = list(run["informative_features"].items())
    return json.dumps({**status, "run": run, "verdict": verdict(status["figures"])}).replace("<", "\\u003c")


def _render(status: Status | None, mode: str) -> str:
    script = f"/*\n{_asset('uPlot.LICENSE')}*/\n" + "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("dashboard.html")).substitute(
        mode=mode,
        style="\n".join(map(_asset, _STYLES)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=page_data(status),
    )


def _asset(name: str) -> str:
    return (files("stream_nb.monitoring") / "assets" / name).read_text(encoding="utf-8")
