"""Opening a stored learner."""

import os
from pathlib import Path

from stream_nb import archive
from stream_nb.archive import State
from stream_nb.errors import StreamNbError
from stream_nb.learners import Learner, restore
from stream_nb.pipeline.folder import read_checkpoint


def load(path: str | os.PathLike[str]) -> Learner:
    """Return the learner in a run's state folder, which may be in use, or in a file that `save` wrote."""
    return load_with_state(Path(path))[0]


def load_with_state(path: Path) -> tuple[Learner, State]:
    """Return the learner, and all that was stored with it."""
    if path.is_file():
        return _restored(archive.read(path, str(path)))
    if found := read_checkpoint(path, _restored):
        return found[0]
    raise StreamNbError(f"{path} holds no checkpoint: give a run's --state folder, or a saved model")


def _restored(state: State) -> tuple[Learner, State]:
    return restore(state["learner"]), state
