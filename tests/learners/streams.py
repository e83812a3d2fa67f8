"""Events for the learners' tests, and the ways of feeding them to a model."""

import io
import random

import numpy as np
import pandas as pd
import polars as pl

from stream_nb import archive
from stream_nb.learners import Steps, restore

_TYPES = {"n": pl.Float64, "c": pl.String, "t": pl.List(pl.String)}


def feature_frame(rows):
    """Dicts as the frame that the pipeline would make of them."""
    columns = {}
    for at, row in enumerate(rows):
        for name, value in row.items():
            if value is not None:
                kind = "c" if isinstance(value, str) else "t" if isinstance(value, list) else "n"
                cells = columns.get(f"{kind}:{name}") or columns.setdefault(
                    f"{kind}:{name}", [None] * len(rows)
                )
                cells[at] = float(value) if kind == "n" else value
    return pl.DataFrame([pl.Series(name, cells, _TYPES[name[0]]) for name, cells in columns.items()])


def steps_for(labels, *, predict=True):
    distinct = sorted({label for label in labels if label is not None})
    codes = np.array([-1 if label is None else distinct.index(label) for label in labels], np.int32)
    return Steps(len(labels), np.arange(len(labels)), np.full(len(labels), predict), codes, distinct)


def replay(model, events):
    """Predict, then learn, each event in one batch. Return the probabilities as dicts."""
    rows, labels = zip(*events, strict=True)
    proba = model.run(feature_frame(rows), steps_for(labels)).proba
    return [{c: p for c, p in zip(model.classes, row, strict=True) if p == p} for row in proba.tolist()]


def replay_one_by_one(model, events):
    answers = []
    for x, y in events:
        answers.append(model.predict_proba_one(x))
        model.learn_one(x, y)
    return answers


def accuracy(answers, events):
    hits = [bool(p) and max(p, key=p.get) == y for p, (_, y) in zip(answers, events, strict=True)]
    return sum(hits) / len(hits)


def taught(model, events):
    for x, y in events:
        model.learn_one(x, y)
    return model


class ByDicts:
    teach = staticmethod(taught)

    @staticmethod
    def ask(model, x):
        return model.predict_proba_one(x)


class ByPandas:
    @staticmethod
    def teach(model, events):
        rows, labels = zip(*events, strict=True)
        model.learn_many(pd.DataFrame(list(rows)), pd.Series(labels))
        return model

    @staticmethod
    def ask(model, x):
        return model.predict_proba_many(pd.DataFrame([x])).iloc[0].to_dict()


class ByRun:
    @staticmethod
    def teach(model, events):
        replay(model, events)
        return model

    @staticmethod
    def ask(model, x):
        return replay(model, [(x, None)])[0]


def stored(model):
    file = io.BytesIO()
    archive.write(model.state(), file)
    return file.getvalue()


def reopened(model):
    return restore(archive.read(io.BytesIO(stored(model)), "the model"))


def frozen(model):
    """A model's state as a value that can be compared."""

    def freeze(value):
        if isinstance(value, dict):
            return {key: freeze(item) for key, item in value.items()}
        return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value

    return freeze(model.state())


def messy_events(seed, count, *, values=5, fields=3, classes=4):
    """Numbers, categories, mixed fields, tags and text that come and go, in any order of keys."""
    rng = random.Random(seed)
    events = []
    for at in range(count):
        label = rng.randrange(1 + min(classes - 1, 2 * classes * at // count))
        x = {
            "amount": rng.gauss(label, 1),
            "count": rng.randrange(3 + label),
            "colour": f"é{rng.randrange(values) + label}",
            "mixed": rng.choice([1, 2.5, "more", None]),
            "tags": [f"t{rng.randrange(values) + label}" for _ in range(rng.randrange(4))],
            "note": " ".join(f"W{rng.randrange(values) + label}" for _ in range(rng.randrange(4))),
            f"number{rng.randrange(fields)}": rng.random() + label,
            f"category{rng.randrange(fields)}": f"v{rng.randrange(values)}",
        }
        names = rng.sample(sorted(x), rng.choice([0, 5, 8, 8, 8, 8]))
        events.append(({name: x[name] for name in names}, None if rng.random() < 0.1 else f"class{label}"))
    return events


def read_events(path, **options):
    frame = pl.read_csv(path, infer_schema_length=None, **options)
    return list(zip(frame[:, :-1].to_dicts(), frame[:, -1].to_list(), strict=True))
