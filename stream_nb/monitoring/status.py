"""The status file: a run's latest reading, for other processes to show.

A status holds the monitor's `figures`, the `run` (what belongs to one process and its clock) and the
`timeline` and `recent_timeline` of throughput and lag. Nothing resumes from it.
"""

import json
import os
import socket
import time
from pathlib import Path
from typing import Any

from stream_nb.errors import StreamNbError
from stream_nb.monitoring.verdict import verdict

type Status = dict[str, Any]

FILE_NAME = "status.json"
FORMAT_VERSION = 1
STUCK_SECONDS = 60
"""A loop that is silent for this long is stuck. Compiling and checkpoints take far less."""


def write_status(status: Status, folder: Path) -> None:
    draft = folder / f"{FILE_NAME}.draft"
    draft.write_text(json.dumps({"format": FORMAT_VERSION, **status}), encoding="ascii")
    draft.replace(folder / FILE_NAME)


def read_status(folder: Path) -> Status:
    """Read the latest status, and mark a run that died or hangs as such."""
    path = folder / FILE_NAME
    try:
        status: Status = json.loads(path.read_bytes())
        if status.pop("format") != FORMAT_VERSION:
            raise ValueError("another format")
        status["run"]["state"] = _present_state(status["run"])
    except FileNotFoundError, NotADirectoryError:
        raise StreamNbError(
            f"{folder} holds no status: give the folder that a run has as its --state"
        ) from None
    except OSError as error:
        raise StreamNbError(f"cannot read {path} ({error.strerror}): check its permissions") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise StreamNbError(
            f"{path} is damaged or from another release: resume the run, which writes it anew"
        ) from error
    return status


def summary_of(status: Status) -> dict[str, Any]:
    """Return what `--json` prints. Only `run` depends on the process and the clock."""
    figures = status["figures"]
    return {
        **_without_history(figures),
        "recent": _without_history(figures["recent"]),
        "verdict": verdict(figures)["text"],
        "run": status["run"],
    }


def print_status(status: Status) -> None:
    """Print the status on standard output."""
    from rich.console import Console  # `status --json` does without it.

    from stream_nb.monitoring.views import full_view

    Console().print(full_view(status))


def _without_history(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in figures.items() if name != "history"}


def _present_state(run: dict[str, Any]) -> str:
    if run["state"] != "running":
        return str(run["state"])
    if os.name == "posix" and run["host"] == socket.gethostname():
        try:
            os.kill(run["pid"], 0)  # Signal 0 only asks whether the process exists.
        except ProcessLookupError:
            return "killed"
        except PermissionError:
            pass
    return "unresponsive" if time.time() - run["updated"] > STUCK_SECONDS else "running"
