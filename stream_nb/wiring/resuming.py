"""Deciding whether a checkpoint fits today's settings."""

import json
from typing import Any

from stream_nb.archive import State
from stream_nb.errors import StreamNbError
from stream_nb.monitoring.monitor import Monitor
from stream_nb.pipeline.engine import Engine
from stream_nb.settings import Settings
from stream_nb.wiring.ends import NEW_INPUT_HINT, describe_inputs
from stream_nb.wiring.stages import field_settings, model_settings, new_engine


def setup_of(settings: Settings) -> State:
    """Return what a checkpoint keeps of the settings. It holds no address and no secret."""
    setup = {
        "model_settings": model_settings(settings),
        "field_settings": field_settings(settings),
        "inputs": describe_inputs(settings),
    }
    as_stored: State = json.loads(json.dumps(setup))
    return as_stored


def resume(settings: Settings, saved: State) -> tuple[Engine, State]:
    """Return the checkpoint's engine and the checkpoint, or refuse and name the difference."""
    setup, folder = setup_of(settings), settings.state_folder
    if saved.get("shared"):
        raise StreamNbError(
            f"{folder} belongs to a worker of a shared model: add --shared, or use a new --state"
        )
    model = difference(saved["model_settings"], setup["model_settings"])
    fields = difference(saved["field_settings"], setup["field_settings"])
    if (model or fields) and not saved["baselines"]["counts"].size and not saved["waiting"]:
        # Nothing has been learned, so a mistyped first command does not spoil the folder.
        engine = new_engine(settings)
        engine.monitor = Monitor.restore(saved["monitor"])
        return engine, saved | {"feed": None}
    if model:
        raise StreamNbError(
            f"the model in {folder} was made with {model}: keep its settings (with them, {NEW_INPUT_HINT})"
        )
    if fields and not settings.new_input:
        raise StreamNbError(f"{folder} was made with {fields}: keep its settings, or {NEW_INPUT_HINT}")
    return new_engine(settings, saved), saved


def difference(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    """Describe the first setting that differs."""
    changed = (option for option, value in before.items() if now.get(option) != value)
    return next((f"{option} {before[option]!r}, not {now.get(option)!r}" for option in changed), None)
