"""Reading a text file in blocks of whole records."""

import re
import zlib
from collections.abc import Callable

import numpy as np

from stream_nb.contracts import Fault
from stream_nb.limits import MAX_RECORD_BYTES
from stream_nb_connectors.files.pieces import Layout, Mark, Piece, count_lines, whole_lines
from stream_nb_connectors.files.streams import ByteStream

HEAD_BYTES = 2**18
CHECKED_BYTES = 2**12


class TextReader:
    """Cuts a stream into records by the layout that its first lines show."""

    unit = "line"

    def __init__(self, stream: ByteStream, find_layout: Callable[[bytes], Layout | None]) -> None:
        self.name = "standard input" if stream.name == "-" else stream.name
        self._stream, self._find_layout = stream, find_layout
        self._layout: Layout | None = None
        self._unread = self._first = self._last = b""
        self._offset, self._line = 0, 1
        self._overlong: bytes | None = None

    @property
    def mark(self) -> Mark:
        return Mark(offset=self._offset, line=self._line, checksum=zlib.crc32(self._first + self._last))

    @property
    def bytes_read(self) -> int:
        return self._stream.bytes_read

    @property
    def ended(self) -> bool:
        return self._stream.ended and not self._unread

    def resume(self, mark: Mark) -> bool:
        if not self._start(growing=False):
            return False
        self._advance(min(len(self._unread), max(mark["offset"] - self._offset, 0)), 0)
        if not self._unread:
            self._offset += self._stream.jump(max(mark["offset"] - self._offset - CHECKED_BYTES, 0))
        while (missing := mark["offset"] - self._offset) > 0 and self._fill(HEAD_BYTES):
            self._advance(min(missing, len(self._unread)), 0)
        self._line = mark["line"]
        return self.mark == mark

    def read(self, stop: int | None, growing: bool) -> Piece | None:
        layout = self._layout or self._start(growing)
        if layout is None:
            return None
        size = layout.block_bytes
        while True:
            is_full = self._fill(size) and len(self._unread) >= size
            text, final = self._unread, self._stream.ended and not growing
            if stop is not None and len(text) >= stop - self._offset:
                text, final, is_full = text[: max(stop - self._offset, 0)], True, False
            if self._overlong is not None:
                return self._pass_overlong_line(layout, text, final)
            piece, used, lines = layout.cut(text, self._line, final)
            if used:
                self._advance(used, lines)
                return piece
            if len(text) > MAX_RECORD_BYTES:
                self._overlong = text[:CHECKED_BYTES]
            elif is_full:
                size = min(2 * size, MAX_RECORD_BYTES + 1)
            else:
                return None

    def close(self) -> None:
        self._stream.close()

    def _start(self, growing: bool) -> Layout | None:
        """Find the layout, once there is enough text to show it."""
        self._fill(HEAD_BYTES)
        final = (self._stream.ended and not growing) or len(self._unread) >= HEAD_BYTES
        head = self._unread[: whole_lines(self._unread, self._stream.ended and not growing)]
        self._layout = self._find_layout(self._unread if final and not head else head)
        if self._layout:
            self._advance(self._layout.start, count_lines(self._unread[: self._layout.start]))
        elif final and self._stream.ended:
            self._unread = b""
        return self._layout

    def _fill(self, size: int) -> bool:
        if len(self._unread) < size:
            self._unread += self._stream.read(size - len(self._unread))
        return bool(self._unread)

    def _advance(self, size: int, lines: int) -> None:
        self._first += self._unread[: min(size, CHECKED_BYTES - len(self._first))]
        self._last = (self._last + self._unread[max(size - CHECKED_BYTES, 0) : size])[-CHECKED_BYTES:]
        self._unread = self._unread[size:]
        self._offset += size
        self._line += lines

    def _pass_overlong_line(self, layout: Layout, text: bytes, final: bool) -> Piece | None:
        end = re.search(rb"\r?\n|\r", text)
        self._advance(end.end() if end else len(text), 0)
        if not end and not final:
            return None
        reason = f"it is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB; this is its start"
        piece = Piece(layout.placeholder(), np.array([self._line]), {0: Fault(reason, self._overlong)})
        self._overlong = None
        self._line += 1
        return piece
