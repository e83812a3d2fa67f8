"""The state folder: its lock and its two checkpoints."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from stream_nb import archive
from stream_nb.archive import State
from stream_nb.errors import DamagedArchiveError, StreamNbError

logger = logging.getLogger(__name__)


NEWEST, PREVIOUS = "checkpoint.zip", "checkpoint.previous.zip"


def read_checkpoint[Restored](
    folder: Path, restore: Callable[[State], Restored]
) -> tuple[Restored, Path] | None:
    """Restore the newest checkpoint that is whole, and return its path too."""
    damage = None
    for path in (folder / NEWEST, folder / PREVIOUS):
        try:
            restored = restore(archive.read(path, str(path)))
        except FileNotFoundError:
            continue
        except DamagedArchiveError as error:
            damage = damage or (str(error) if str(path) in str(error) else f"{path} is damaged: {error}")
            continue
        if damage:
            logger.warning("%s; going on from %s", damage, path)
        return restored, path
    if damage:
        raise DamagedArchiveError(f"{damage}, and no earlier one opens: restore a copy, or use a new --state")
    return None


class StateFolder:
    """Held by one run at a time. Checkpoints are written in the background."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / "lock")
        self._writer = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None

    def __enter__(self) -> StateFolder:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout:
            raise StreamNbError(
                f"another run is using {self.path}: stop it, or use another --state"
            ) from None
        except OSError as error:
            raise StreamNbError(f"cannot use {self.path} as the --state folder: {error.strerror}") from error
        return self

    def __exit__(self, *details: object) -> None:
        self._writer.shutdown()
        self._lock.release()

    def read[Restored](self, restore: Callable[[State], Restored]) -> Restored | None:
        """Return what `restore` makes of the newest whole checkpoint, if there is any."""
        self.wait()
        found = read_checkpoint(self.path, restore)
        newest = self.path / NEWEST
        if found and found[1] != newest and newest.exists():
            # Otherwise the next checkpoint would keep the damaged one in place of the good one.
            newest.replace(self.path / "checkpoint.damaged.zip")
        return found[0] if found else None

    @property
    def is_saving(self) -> bool:
        """Whether a checkpoint is under way. Raises if the last one failed."""
        if self._saving and self._saving.done():
            self.wait()
        return self._saving is not None

    def save(self, state: State, after: Sequence[Future[None]] = ()) -> None:
        """Write a checkpoint in the background, once `after` succeeds. The arrays may change at once."""
        self.wait()
        self._saving = self._writer.submit(self._write, _detached(state), after)

    def wait(self) -> None:
        """Return once the last checkpoint is on disk."""
        saving, self._saving = self._saving, None
        if saving:
            saving.result()

    def _write(self, state: State, after: Sequence[Future[None]]) -> None:
        # A failed sync must stay an OSError. After a StreamNbError the loop saves again, and a second sync
        # would succeed, since a disk reports a lost write only once.
        for sync in after:
            sync.result()
        try:
            archive.save(state, self.path / NEWEST, keep_as=self.path / PREVIOUS)
        except OSError as error:
            raise StreamNbError(
                f"cannot write a checkpoint in {self.path} ({error.strerror}): the last one is whole, "
                "so mend that and run the same command again"
            ) from error


def _detached(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _detached(item) for key, item in value.items()}
    return value.copy() if isinstance(value, np.ndarray | list) else value
