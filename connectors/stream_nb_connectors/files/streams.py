"""The bytes of a file or a pipe, decompressed and in UTF-8."""

import codecs
import os
import select
import sys
import time
from pathlib import Path

from xopen import xopen

from stream_nb.errors import StreamNbError

PIPE_WAIT_SECONDS = 0.05


class ByteStream:
    """Reads on from where it is. `ended` says that the last read met the end, which a file may outgrow."""

    def __init__(self, name: str, encoding: str) -> None:
        self.name = name
        self.ended = False
        self.is_pipe = is_pipe(name)
        self._raw = sys.stdin.buffer if name == "-" else Path(name).open("rb")  # noqa: SIM115
        self._file = self._raw if self.is_pipe else xopen(self._raw, "rb", threads=0)
        is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
        self._decoder = None if is_utf8 else codecs.getincrementaldecoder(encoding)("surrogateescape")

    @property
    def bytes_read(self) -> int:
        return 0 if self.is_pipe else self._raw.tell()

    def read(self, size: int) -> bytes:
        """Return about `size` bytes, or fewer at the end and where a pipe is slow."""
        try:
            data = self._read_pipe(size) if self.is_pipe else self._read_file(size)
            return self._decoder.decode(data).encode(errors="surrogateescape") if self._decoder else data
        except UnicodeError as error:
            raise StreamNbError(
                f"{self.name} is not in the encoding that --encoding names: {error}"
            ) from error
        except Exception as error:  # Each codec raises a type of its own.
            raise StreamNbError(f"{self.name} is cut short or damaged ({error}): get a whole copy") from error

    def jump(self, size: int) -> int:
        """Pass over `size` bytes where that needs no reading, and return how many were passed."""
        if self._file is not self._raw or self._decoder:
            return 0
        self._raw.seek(size, os.SEEK_CUR)
        return size

    def close(self) -> None:
        if self.name != "-":
            self._file.close()
            self._raw.close()

    def _read_file(self, size: int) -> bytes:
        data: bytes = self._file.read(size)
        self.ended = len(data) < size
        return data

    def _read_pipe(self, size: int) -> bytes:
        data, deadline = bytearray(), time.monotonic() + PIPE_WAIT_SECONDS
        while len(data) < size and not self.ended and (wait := deadline - time.monotonic()) > 0:
            if select.select([self._raw], [], [], wait)[0]:
                part = os.read(self._raw.fileno(), size - len(data))
                self.ended = not part
                data += part
        return bytes(data)


def is_pipe(name: str) -> bool:
    return name == "-" or Path(name).is_fifo()
