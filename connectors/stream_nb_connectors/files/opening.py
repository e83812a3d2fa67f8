"""Choosing a file's reader by what the file holds."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from stream_nb.errors import StreamNbError
from stream_nb_connectors.files.header import find_header
from stream_nb_connectors.files.json_layouts import JsonLines, JsonValues
from stream_nb_connectors.files.parquet import ParquetReader
from stream_nb_connectors.files.pieces import Layout, Reader
from stream_nb_connectors.files.streams import ByteStream, is_pipe
from stream_nb_connectors.files.table_layout import Table
from stream_nb_connectors.files.text import TextReader


@dataclass(frozen=True)
class FileOptions:
    """What the user said about files."""

    encoding: str = "utf-8"
    decimal: str | None = None
    follow: bool = False
    expected: tuple[str, ...] = ()
    """Field names that tell a table's header from the titles above it."""


def open_reader(name: str, options: FileOptions) -> Reader:
    if not is_pipe(name):
        with Path(name).open("rb") as file:
            signature = file.read(4)
        if signature == b"PAR1":
            return ParquetReader(name)
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise StreamNbError(f"{name} is a workbook or a zip archive: save or unpack it as CSV")
    stream = ByteStream(name, options.encoding)
    return TextReader(stream, partial(_find_layout, "standard input" if name == "-" else name, options))


def _find_layout(name: str, options: FileOptions, head: bytes) -> Layout | None:
    start = len(BOM_UTF8) if head.startswith(BOM_UTF8) else 0
    text = head[start:]
    lines = [line.strip() for line in text.splitlines()[:100] if line.strip()]
    if not lines:
        return None
    if re.match(rb"\s*(\[\s*(\{|\]?\s*$)|\{\s*[\r\n]\s*\")", text) and not _holds_objects(lines):
        return JsonValues(start, name=name)
    is_named_json = {".json", ".jsonl", ".ndjson"} & set(Path(name.lower()).suffixes[-2:])
    if b"\0" not in lines[0][:4] and (is_named_json or _holds_objects(lines) or lines[0].startswith(b'{"')):
        return JsonLines(start)
    header = find_header(text, name, options.expected)
    return Table(header, start + header.size, options.decimal or header.decimal_mark) if header else None


def _holds_objects(lines: list[bytes]) -> bool:
    return 2 * sum(line.startswith(b"{") and line.endswith(b"}") for line in lines) > len(lines)
