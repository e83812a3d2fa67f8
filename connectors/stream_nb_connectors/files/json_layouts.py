"""JSON Lines, and JSON values that pay no heed to lines."""

import json
import re
from dataclasses import dataclass

import numpy as np

from stream_nb.errors import StreamNbError
from stream_nb.limits import MAX_RECORD_BYTES
from stream_nb_connectors.files.pieces import Piece, whole_lines


@dataclass(frozen=True)
class JsonLines:
    """One JSON value a line. Blank lines are passed over."""

    start: int
    block_bytes: int = 2**21

    def cut(self, text: bytes, line: int, final: bool) -> tuple[Piece, int, int]:
        used = whole_lines(text, final)
        records = text[:used].splitlines()
        count = len(records)
        lines = np.arange(line, line + count)
        if not all(records) or any(map(bytes.isspace, records)):
            filled = [index for index, record in enumerate(records) if record.strip()]
            records, lines = [records[index] for index in filled], lines[filled]
        return Piece(records, lines), used, count

    def placeholder(self) -> list[bytes]:
        return [b"{}"]


@dataclass(frozen=True)
class JsonValues(JsonLines):
    """The items of a JSON array, or objects that each take several lines."""

    name: str = ""

    def cut(self, text: bytes, line: int, final: bool) -> tuple[Piece, int, int]:
        # Latin-1 makes each byte one character, so that an index is an offset.
        characters, scan = text.decode("latin-1"), json.JSONDecoder(strict=False).raw_decode
        records: list[bytes] = []
        lines, used, at_line = [], 0, line
        for_next_value = re.compile(r"[^\s,\[\]]").search
        while found := for_next_value(characters, used):
            start = found.start()
            try:
                end = scan(characters, start)[1]
            except (ValueError, RecursionError) as error:
                if records or not (final or len(text) > MAX_RECORD_BYTES):
                    break
                raise StreamNbError(self._fault(error, at_line + text.count(b"\n", 0, start))) from error
            if end == len(text) and not final:
                break
            records.append(text[start:end])
            lines.append(at_line + text.count(b"\n", used, start))
            at_line, used = at_line + text.count(b"\n", used, end), end
        else:
            if final:
                used = len(text)
        return Piece(records, np.array(lines, np.int64)), used, text.count(b"\n", 0, used)

    def _fault(self, error: Exception, line: int) -> str:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply"
        return (
            f"{self.name}, line {line}: the item is not valid JSON ({cause}) or is longer than "
            f"{MAX_RECORD_BYTES >> 20} MiB, and the next one cannot be found: mend it, or use JSON Lines"
        )
