"""The learn log's format. An entry is an archive, cut into records whose keys say how they fit together."""

import io
import json
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from stream_nb import archive
from stream_nb.archive import State
from stream_nb.errors import DamagedArchiveError, StreamNbError
from stream_nb.sharing.ports import Log

FORMAT_VERSION = 1
_HEADER_BYTES = 256
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Header:
    """The key of a record."""

    kind: Literal["batch", "snapshot"]
    entry: str
    """The same in all parts of one entry."""
    part: int
    parts: int
    size: int
    """The bytes of the whole entry."""
    needs: int | None = None
    """For a snapshot, the first offset that must be read after loading it."""
    format: int = FORMAT_VERSION

    @property
    def is_last(self) -> bool:
        return self.part == self.parts - 1


def split(state: State, log: Log, *, needs: int | None = None) -> tuple[list[bytes], list[bytes]]:
    """Return the keys and values of the records of a batch or, given `needs`, of a snapshot."""
    file = io.BytesIO()
    archive.write(state, file, compress=needs is not None)
    data, size = file.getvalue(), min(log.room - _HEADER_BYTES, _MOST_BYTES)
    values = [data[start : start + size] for start in range(0, len(data), size)]
    entry = uuid.uuid4().hex
    headers = (
        Header("batch" if needs is None else "snapshot", entry, part, len(values), len(data), needs)
        for part in range(len(values))
    )
    return [json.dumps(asdict(header)).encode() for header in headers], values


def read_header(key: bytes, log: Log, offset: int) -> Header:
    try:
        fields = json.loads(key)
        if fields["format"] > FORMAT_VERSION:
            raise StreamNbError(
                f"{_place(log, offset)} has format {fields['format']} and this release reads up to "
                f"{FORMAT_VERSION}: upgrade stream-nb"
            )
        return Header(**fields)
    except (TypeError, ValueError, KeyError) as error:
        raise DamagedArchiveError(
            f"{_place(log, offset)} was not written by stream-nb: start again with another --app-id"
        ) from error


def join(values: Sequence[bytes], log: Log, offset: int) -> State:
    return archive.read(io.BytesIO(b"".join(values)), _place(log, offset))


def _place(log: Log, offset: int) -> str:
    return f"the record at offset {offset} of topic {log.name!r}"
