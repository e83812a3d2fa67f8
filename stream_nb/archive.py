"""The stored form of models, checkpoints and learn-log records: a zip of JSON and arrays, never a pickle.

`manifest.json` holds the format version and the state, with each array or frame replaced by null and
listed under `members` with its path in the state. Zip's CRC-32 covers every member.
"""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from stream_nb.errors import DamagedArchiveError, StreamNbError

FORMAT_VERSION = 1

type State = dict[str, Any]
"""JSON values. A value of a dict, at any depth of dicts, may also be a numpy array or a polars frame."""


def write(state: State, file: IO[bytes], *, compress: bool = False) -> None:
    """Write `state` to an open binary file."""
    members: dict[str, list[str]] = {}
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:

        def store(value: Any, path: list[str]) -> Any:
            if isinstance(value, dict):
                return {key: store(item, [*path, key]) for key, item in value.items()}
            if not isinstance(value, np.ndarray | pl.DataFrame):
                return value
            name = f"{len(members)}.{'npy' if isinstance(value, np.ndarray) else 'arrow'}"
            members[name] = path
            with archive.open(name, "w", force_zip64=True) as member:
                if isinstance(value, np.ndarray):
                    np.save(member, value, allow_pickle=False)
                else:
                    member.write(value.write_ipc(None, compression="lz4").getbuffer())
            return None

        manifest = {"format": FORMAT_VERSION, "state": store(state, []), "members": members}
        with archive.open("manifest.json", "w") as member:
            member.write(json.dumps(manifest).encode())


def read(file: Path | IO[bytes], name: str) -> State:
    """Read what `write` wrote. `name` is what an error calls the file."""
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] > FORMAT_VERSION:
                raise StreamNbError(
                    f"{name} has format {manifest['format']} and this release reads up to "
                    f"{FORMAT_VERSION}: upgrade stream-nb"
                )
            state: State = manifest["state"]
            for member, (*parents, key) in manifest["members"].items():
                holder = state
                for parent in parents:
                    holder = holder[parent]
                # Read whole before parsing: zip checks the CRC only at a member's end.
                data = io.BytesIO(archive.read(member))
                holder[key] = np.load(data) if member.endswith(".npy") else pl.read_ipc(data)
            return state
    except StreamNbError, FileNotFoundError, PermissionError, MemoryError:
        raise
    except Exception as error:  # Flipped header bits surface as a dozen unrelated exception types.
        raise DamagedArchiveError(f"{name} is damaged or was not written by stream-nb ({error})") from error


def save(state: State, path: Path, *, keep_as: Path | None = None) -> None:
    """Replace `path` atomically and durably, first renaming the old file to `keep_as`."""
    draft = path.with_name(path.name + ".draft")
    try:
        with draft.open("wb") as file:
            write(state, file)
            file.flush()
            os.fsync(file.fileno())
        if keep_as and path.exists():
            path.replace(keep_as)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
