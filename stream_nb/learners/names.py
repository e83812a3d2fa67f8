"""Labels, feature names and arguments as JSON, such that they come back as they were."""

from typing import Any

import numpy as np

_CONTAINERS: dict[str, type] = {"tuple": tuple, "frozenset": frozenset}


def to_json(value: Any) -> Any:
    if isinstance(value, np.bool_ | np.number | np.str_):
        return value.item()
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {"dict": [[to_json(key), to_json(item)] for key, item in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    for name, container in _CONTAINERS.items():
        if isinstance(value, container):
            return {name: to_json(list(value))}  # type: ignore[call-overload]
    raise TypeError(
        f"cannot save {value!r}: use strings, numbers or tuples as labels and names, or pickle the model"
    )


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((name, content),) = value.items()
    if name == "bytes":
        return bytes.fromhex(content)
    return (dict if name == "dict" else _CONTAINERS[name])(from_json(content))
