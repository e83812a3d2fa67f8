"""Finding a followed log again after it was rotated."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from stream_nb.errors import StreamNbError
from stream_nb_connectors.files.opening import FileOptions, open_reader
from stream_nb_connectors.files.pieces import Mark

GLANCED_BYTES = 2**16


class Glance(NamedTuple):
    """What can be seen of a file at next to no cost."""

    inode: int = 0
    size: int = 0
    start: bytes = b""

    @staticmethod
    def at(name: str) -> Glance:
        with suppress(FileNotFoundError), Path(name).open("rb") as file:
            status = os.fstat(file.fileno())
            return Glance(status.st_ino, status.st_size, file.read(GLANCED_BYTES))
        return Glance()

    def continues(self, earlier: Glance) -> bool:
        return (
            self.inode == earlier.inode and self.size >= earlier.size and self.start.startswith(earlier.start)
        )


def holds(name: str, mark: Mark, options: FileOptions) -> bool:
    """Return whether `mark` was taken from what is now in this file."""
    with suppress(StreamNbError, OSError), closing(open_reader(name, options)) as reader:
        return reader.resume(mark)
    return False


def rotated_files(name: str, mark: Mark, options: FileOptions) -> list[str]:
    """Return the renamed copy of a log that holds `mark`, then the copies made after it."""
    log = Path(name)
    copies = [path for path in log.parent.iterdir() if path.name != log.name and _is_copy(path.name, log)]
    names = [str(path) for path in sorted(copies, key=lambda path: path.stat().st_mtime_ns)]
    for index in reversed(range(len(names))):
        if holds(names[index], mark, options):
            return names[index:]
    return []


def _is_copy(name: str, log: Path) -> bool:
    """Match app.log.1, app.log-20270104.gz and app-2027-01-04.log, but not app-labels.log."""
    if not name.startswith(log.stem):
        return False
    rest = name.removeprefix(log.stem).replace(log.suffix, "", 1)
    for compression in (".gz", ".zst", ".bz2", ".xz"):
        rest = rest.removesuffix(compression)
    return log.suffix in name and (rest == ".old" or not rest.strip("0123456789.-_T:Z"))
