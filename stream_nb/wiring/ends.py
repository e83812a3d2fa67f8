"""Opens the sources and sinks that the settings name."""

from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from stream_nb.archive import State
from stream_nb.contracts import Position, Sink, Source
from stream_nb.errors import OtherInputError, StreamNbError
from stream_nb.pipeline.outbox import Outputs
from stream_nb.settings import Settings
from stream_nb_connectors.files import FileOptions, FileSource, open_sink
from stream_nb_connectors.kafka.address import Address, is_kafka

if TYPE_CHECKING:
    from stream_nb.wiring.kafka import KafkaParts

DEAD_LETTERS = "rejected.jsonl"
NEW_INPUT_HINT = "--new-input keeps the model and starts the new input; a new --state starts afresh"


class Ends(ExitStack):
    """One attempt's connections, closed together."""

    def __init__(self, settings: Settings, first_start: bool = True) -> None:
        super().__init__()
        self._settings, self._first_start = settings, first_start
        self.is_new_input = False

    @cached_property
    def _kafka(self) -> KafkaParts:
        from stream_nb.wiring.kafka import KafkaParts  # A run on files need not wait for a Kafka client.

        return self.enter_context(closing(KafkaParts(self._settings, self._first_start)))

    def source(self, role: str, position: Position | None = None) -> Source:
        settings, names = self._settings, self._settings.inputs[role]
        if is_kafka(names[0]):
            return self.enter_context(closing(self._kafka.source(names[0], position)))
        expected = tuple(filter(None, [settings.label, settings.id]))
        options = FileOptions(settings.encoding, settings.decimal, settings.follow, expected)
        return self.enter_context(closing(FileSource(names, options, position)))

    def sources(self, saved: State | None) -> dict[str, Source]:
        """Open each source where a checkpoint left it."""
        return {role: self._resumed(role, saved) for role in self._settings.inputs}

    def outputs(self, saved: State | None) -> Outputs:
        """Open the sinks, cut back to a checkpoint, and their ledger."""
        settings, folder = self._settings, self._settings.state_folder
        letters = settings.rejected or (folder and str(folder / DEAD_LETTERS))
        targets = {role: name for role, name in (("output", settings.output), ("rejected", letters)) if name}
        positions = dict(saved["sinks"]) if saved else {}
        if letters and not Path(letters).exists():
            positions.pop("rejected", None)  # Dead letters may be removed once they are dealt with.
        sinks = {role: self.sink(name, positions.get(role)) for role, name in targets.items()}
        published = [role for role, name in targets.items() if is_kafka(name)]
        return Outputs(sinks, self._kafka.ledger() if settings.topics else None, published)

    def sink(self, target: str, position: Position | None = None) -> Sink:
        sink = self._kafka.sink(target) if is_kafka(target) else open_sink(target, position)
        return self.enter_context(closing(sink))

    def _resumed(self, role: str, saved: State | None) -> Source:
        if not saved or role not in saved["inputs"]:
            return self.source(role)
        before, now, position = (
            saved["inputs"][role],
            describe_inputs(self._settings)[role],
            saved["positions"][role],
        )
        try:
            if before != now:
                raise OtherInputError(f"this run was reading {before}, not {now}")
            return self.source(role, position)
        except OtherInputError as error:
            if saved["turn"] > saved["first_turn"] and not self._settings.new_input:
                raise StreamNbError(f"{self._settings.state_folder}: {error}: {NEW_INPUT_HINT}") from error
        self.is_new_input = True
        return self.source(role, FileSource.start_after(position) if before == now else None)


def describe_inputs(settings: Settings) -> dict[str, str]:
    """Name each source only so far as a position depends on it."""
    return {
        role: f"topic {Address.parse(names[0]).topic!r}" if is_kafka(names[0]) else "files"
        for role, names in settings.inputs.items()
    }
