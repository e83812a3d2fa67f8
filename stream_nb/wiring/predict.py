"""`stream-nb predict`: scoring a source with a stored model, which stays as it is."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event

import polars as pl

from stream_nb.archive import State
from stream_nb.contracts import Source
from stream_nb.decoding.decoder import Decoded, Decoder
from stream_nb.errors import StreamNbError
from stream_nb.events import features_of
from stream_nb.join.delay import Delay
from stream_nb.learners import Learner
from stream_nb.loading import load_with_state
from stream_nb.monitoring.terminal import Terminal
from stream_nb.pipeline.ahead import read_ahead
from stream_nb.pipeline.engine import Engine
from stream_nb.pipeline.lines import prediction_lines
from stream_nb.pipeline.observer import RejectWarnings
from stream_nb.pipeline.outbox import write_letters
from stream_nb.pipeline.start_check import StartCheck
from stream_nb.pipeline.warm_up import announcing_compilation
from stream_nb.settings import Settings
from stream_nb.wiring.ends import Ends
from stream_nb.wiring.stages import KINDS, roles_of


def predict(model: Path, settings: Settings, explain: bool, stop: Event) -> None:
    """Write a prediction for each event that the source holds now."""
    learner, saved = load_with_state(model)
    settings = _as_learned(settings, learner, saved)
    if {settings.output, settings.rejected} & set(settings.topics):
        raise StreamNbError("predict writes to a file or '-': `stream-nb publish` sends that file to a topic")
    roles = replace(roles_of(settings), are_required=False)
    decoder = Decoder(roles, saved["feed"]["decoder"] if saved.get("feed") else None)
    engine, check, warnings = (
        Engine(learner, Delay(0)),
        StartCheck(roles, "events", decoder.fields),
        RejectWarnings(),
    )
    with Terminal(live=False), announcing_compilation(), Ends(settings) as ends:
        source, classes = ends.source("events"), [str(label) for label in learner.classes]
        output = ends.sink(settings.output or "-")
        letters = ends.sink(settings.rejected) if settings.rejected else None
        for decoded in ends.enter_context(closing(read_ahead(_decoded(source, decoder)))):
            if stop.is_set():
                raise StreamNbError("stopped before the input ended, so the predictions are incomplete")
            if decoded is None:
                continue
            if settings.start_check:
                check.inspect(decoded)
            moves = _explanations(learner, decoded.rows) if explain else None
            output.write(prediction_lines(engine.predict(decoded.rows), classes, moves), None)
            write_letters(letters, decoded.rejected)
            warnings.warn_of(decoded.rejected)


def _as_learned(settings: Settings, learner: Learner, saved: State) -> Settings:
    """Read fields as the run that made the model did, where the user has not said otherwise."""
    stored = {
        option[2:].replace("-", "_"): value for option, value in saved.get("field_settings", {}).items()
    }
    stored = {name: value for name, value in stored.items() if not getattr(settings, name)}
    kinds = {kind: [str(name) for name in getattr(learner, kind) or ()] for kind in KINDS}
    return settings.model_copy(update=stored | kinds | {"until_end": True, "labels": None, "follow": False})


def _decoded(source: Source, decoder: Decoder) -> Iterator[Decoded]:
    return map(decoder.events, iter(source.read, None))


def _explanations(learner: Learner, events: pl.DataFrame) -> list[dict[str, float]]:
    features = features_of(events)
    return learner.explain(features) if features.width else [{}] * events.height
