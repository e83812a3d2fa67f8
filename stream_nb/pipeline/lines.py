"""Predictions and dead letters as JSON Lines."""

import io
import json
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from pydantic_core import to_json

from stream_nb.events import Predicted, Rejected


def prediction_lines(
    predicted: Predicted, classes: Sequence[str], explanations: Sequence[Mapping[str, float]] | None = None
) -> bytes:
    """Return a line for each event. Its `proba` has the classes known when it was predicted."""
    proba = predicted.proba
    names = pl.Series("prediction", [None, *classes], pl.String)
    table = pl.DataFrame(
        [predicted.events["id"], names.gather(predicted.guesses[:, 0] + 1), predicted.events["label"]]
    )
    if np.isnan(proba[:1]).any():
        known = np.count_nonzero(~np.isnan(proba), axis=1)
    else:
        known = np.full(len(proba), proba.shape[1])
    lines = io.BytesIO()
    for start, end in pairwise(np.flatnonzero(np.diff(known, prepend=-1, append=-1))):
        by_class = {name: proba[start:end, index] for index, name in enumerate(classes[: known[start]])}
        column = pl.DataFrame(by_class).to_struct() if by_class else pl.Series([{}] * (end - start))
        table[start:end].insert_column(2, column.alias("proba")).write_ndjson(lines)
    if explanations is None:
        return lines.getvalue()
    explained = zip(lines.getvalue().splitlines(), explanations, strict=True)
    return b"".join(
        line[:-1] + b',"explanation":' + to_json(moves, inf_nan_mode="null") + b"}\n"
        for line, moves in explained
    )


def letter_lines(rejected: Sequence[Rejected]) -> bytes:
    return "".join(json.dumps(record.letter()) + "\n" for record in rejected).encode()
