"""Running `stream-nb` as its users do, and in this process where that is quicker and shows as much."""

import json
import subprocess
import sys
import time
from pathlib import Path
from threading import Event

from stream_nb.settings import load_settings
from stream_nb.wiring.run import run


def command_line(*arguments):
    return [sys.executable, "-m", "stream_nb", *map(str, arguments)]


def stream_nb(*arguments, **options):
    return subprocess.run(command_line(*arguments), capture_output=True, text=True, timeout=300, **options)


def start(*arguments, **options):
    return subprocess.Popen(command_line(*arguments), **{"stderr": subprocess.DEVNULL, **options})


def summary(*arguments, **options):
    """Return the figures of a run that must succeed, without those that depend on the clock."""
    done = stream_nb("run", *arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return {name: value for name, value in json.loads(done.stdout).items() if name != "run"}


def run_here(*sources, stop=None, **flags):
    flags = {name: str(value) if isinstance(value, Path) else value for name, value in flags.items()}
    settings = load_settings({"sources": list(map(str, sources)), "label": "class", "model": "nb", **flags})
    return run(settings, stop or Event())


def size(path):
    return path.stat().st_size if path.exists() else 0


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
