"""What every learner offers: river's methods, the pipeline's batches, explanations and saving."""

import abc
import copy
import inspect
import os
import threading
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from river.base import Classifier

from stream_nb import archive
from stream_nb.learners.arguments import check_number
from stream_nb.learners.batch import Floats, Scored, Steps
from stream_nb.learners.decisions import Costs, Decisions
from stream_nb.learners.engine import Answers, Engine
from stream_nb.learners.explaining import contributions, information
from stream_nb.learners.foreign import encode_frame, encode_labels, frame_like
from stream_nb.learners.frames import Encoded, encode
from stream_nb.learners.kinds import Kinds, Names, as_names, is_missing
from stream_nb.learners.marginals import Marginals
from stream_nb.learners.names import to_json
from stream_nb.learners.rows import Rows

LIGHTEST, HEAVIEST = 1e-100, 1e15
_Features = Mapping[Any, Any]


class Learner(Classifier):
    """A Bayesian classifier whose features, values and classes appear as they come.

    Parameters
    ----------
    alpha
        Added to every count: 0 is maximum likelihood, 1 is Laplace's correction.
    var_smoothing
        How many events' worth of a number's typical variance within classes each class borrows.
    half_life
        After this many further events, an event counts half. None never forgets.
    categorical, numeric, text
        Names of features to read as that kind, whatever the types of their values.
    costs
        `{true class: {predicted class: cost}}`, to decide by least expected cost. An entry that is left
        out is 1 for a mistake and 0 otherwise.
    threshold, positive
        Decide for the class `positive` just when its probability reaches `threshold`.
    max_values
        The most categories or tokens that one feature keeps.
    memory_mb
        The most that the tables may take, in MiB.
    """

    _default_kind: ClassVar[int | None] = None

    def __init__(
        self,
        alpha: float = 1.0,
        var_smoothing: float = 0.1,
        *,
        half_life: float | None = None,
        categorical: Names = None,
        numeric: Names = None,
        text: Names = None,
        costs: Costs | None = None,
        threshold: float | None = None,
        positive: Hashable = None,
        max_values: int = 100_000,
        memory_mb: float = 256,
    ) -> None:
        check_number("alpha", alpha, 0, HEAVIEST)
        check_number("var_smoothing", var_smoothing, 0, HEAVIEST)
        check_number("max_values", max_values, 2, 1e9, whole=True)
        check_number("memory_mb", memory_mb, 0.1, 1e5)
        if half_life is not None:
            check_number("half_life", half_life, 0.1)
        self.alpha, self.var_smoothing, self.half_life = alpha, var_smoothing, half_life
        self.categorical = as_names("categorical", categorical)
        self.numeric = as_names("numeric", numeric)
        self.text = as_names("text", text)
        self.costs, self.threshold, self.positive = costs, threshold, positive
        self.max_values, self.memory_mb = max_values, memory_mb
        self._kinds = Kinds(self.numeric, self.categorical, self.text, self._default_kind)
        self._decisions = Decisions(costs, threshold, positive)
        self._engine = self._new_engine()
        self._rows: Rows | None = None
        self._lock = threading.Lock()  # Kernels release the GIL, and calls for one event share buffers.

    @abc.abstractmethod
    def _new_engine(self) -> Engine: ...

    def _new_marginals(self, share: float) -> Marginals:
        """Return empty marginals that may take this share of the memory."""
        return Marginals(
            share * self.memory_mb * 2**20,
            alpha=self.alpha,
            prior_alpha=self.alpha,
            var_smoothing=self.var_smoothing,
            growth=1 if self.half_life is None else 2 ** (1 / self.half_life),
            max_values=self.max_values,
        )

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def _raw_memory_usage(self) -> int:
        # river would follow the bound kernels into numba and beyond. A copy has none.
        return super(Learner, copy.copy(self))._raw_memory_usage

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order in which they were first learned."""
        return list(self._engine.marginals.classes)

    @property
    def nbytes(self) -> int:
        """The size of the tables."""
        return self._engine.nbytes

    def learn_one(self, x: _Features, y: Hashable, w: float = 1.0) -> None:
        """Learn an event as if it came `w` times. One with no label or no weight is passed over."""
        if not LIGHTEST <= w <= HEAVIEST:
            return check_number("w", float(w), 0, HEAVIEST)
        with self._lock:
            rows = self._rows or self._new_rows()
            layout, label = rows.read(x), rows.classes.get(y)
            if label is not None:
                rows.label[0], rows.weight[0] = label, w  # type: ignore[call-overload]
                if layout.learn():
                    return None
            elif is_missing(y):
                return None
            self._rows = None
            self._engine.run(
                layout.encoded(), _learning(np.zeros(1, np.int32), [y]), weights=np.full(1, w, float)
            )
            return None

    def predict_proba_one(self, x: _Features, **kwargs: Any) -> dict[Any, float]:
        """Return the probability of every label learned so far."""
        with self._lock:
            rows = self._rows or self._new_rows()
            rows.read(x).predict()
            if len(rows.labels) == 2:  # A display is three times as quick as a zip.
                return {rows.labels[0]: rows.proba[0], rows.labels[1]: rows.proba[1]}
            return dict(zip(rows.labels, rows.proba.tolist()))  # noqa: B905

    def predict_one(self, x: _Features, **kwargs: Any) -> Any:
        """Return the decision, with any costs or threshold applied, or None if nothing is learned."""
        proba = self.predict_proba_one(x)
        if not proba or self._decisions.plain:
            return max(proba, key=proba.__getitem__, default=None)
        classes = list(proba)
        return classes[self._decisions.decide(np.array([[*proba.values()]]), classes)[0]]

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn the rows of a pandas, polars or arrow frame, just as `learn_one` would, one by one."""
        encoded, (codes, labels) = encode_frame(X, self._kinds), encode_labels(y)
        if len(codes) != len(X):
            raise ValueError(f"X has {len(X)} rows but y has {len(codes)} labels")
        if w is not None:
            w = np.full(len(X), w, float) if np.ndim(w) == 0 else np.asarray(w, float)
            if w.shape != codes.shape:
                raise ValueError(f"X has {len(X)} rows but w has {w.size} weights")
            for extreme in (w.min(initial=0), w.max(initial=0)):
                check_number("w", float(extreme), 0, HEAVIEST)
            codes[w < LIGHTEST] = -1
        self._run(encoded, _learning(codes, labels), weights=w)

    def predict_proba_many(self, X: Any) -> Any:
        """Return a frame of the same library as `X`, with a column for each class."""
        return frame_like(X, self._predict(encode_frame(X, self._kinds)), self.classes)

    def predict_many(self, X: Any) -> Any:
        """Return the decisions, as a series of the same library as `X`."""
        from river.utils.dataframe import into_frame, to_native_series

        proba, classes = self._predict(encode_frame(X, self._kinds)), self.classes
        labels = np.fromiter([*classes, None], object)[self._decisions.decide(proba, classes)]
        return to_native_series(labels.tolist(), name=None, like=into_frame(X))

    def run(self, features: pl.DataFrame, steps: Steps, scores: NDArray[np.float32] | None = None) -> Scored:
        """Predict and learn rows of a frame whose columns are `n:FIELD`, `c:FIELD` and `t:FIELD`.

        `scores` are those that earlier calls gave for the first rows, whose labels came late. Scores are
        returned only if some, or an empty array, are passed.
        """
        return self.start(features, steps, scores)()

    def start(
        self, features: pl.DataFrame, steps: Steps, scores: NDArray[np.float32] | None = None
    ) -> Callable[[], Scored]:
        """As `run`, but return what waits for the answers. Meanwhile, the next batch may start."""
        encoded = self._encode(features, steps.rows)
        with self._lock:
            self._rows = None
            answers, classes = self._engine.start(encoded, steps, scores=scores), self.classes

        def scored() -> Scored:
            proba, kept = answers()
            return Scored(proba, self._decisions.decide(proba, classes), kept)

        return scored

    def explain(self, features: pl.DataFrame) -> list[dict[Any, float]]:
        """Return `explain_one` of each row of a frame such as `run` takes."""
        return self._explain(self._encode(features, features.height))

    def explain_one(self, x: _Features) -> dict[Any, float]:
        """Return how far each feature moves the log-odds of the predicted class, the largest move first."""
        return self._explain(encode(((name, [value]) for name, value in x.items()), 1, self._kinds))[0]

    def debug_one(self, x: _Features) -> str:
        """Return the prediction and `explain_one` as a table for reading."""
        proba = self.predict_proba_one(x)
        if not proba:
            return "Nothing has been learned yet."
        label = self.predict_one(x)
        lines = [f"{move:+10.3f}  {name!r} = {x[name]!r}" for name, move in self.explain_one(x).items()]
        return "\n".join([f"{label!r} with probability {proba[label]:.4f}", "  log-odds  feature", *lines])

    def informative_features(self) -> dict[Any, float]:
        """Return each feature's mutual information with the class, in nats, the largest first."""
        with self._lock:
            return information(self._engine.marginals)

    def merge(self, other: Self) -> Self:
        """Add what another model has learned, as if its events had followed this one's, and return this one.

        Where the sum would not be the model of all the events, raise ValueError and change nothing.
        """
        if type(other) is not type(self):
            raise TypeError(f"cannot merge {type(other).__name__} into {type(self).__name__}")
        for name, value in self._get_params().items():
            if getattr(other, name) != value:
                raise ValueError(f"cannot merge: {name} is {value!r} here and {getattr(other, name)!r} there")
        if self.half_life is not None:
            raise ValueError("cannot merge models with a half_life: their events' order in time is unknown")
        with self._lock:
            merged = copy.deepcopy(self._engine)
            merged.merge(other._engine)
            self._engine, self._rows = merged, None
        return self

    def state(self) -> archive.State:
        """Return all that `restore` needs. The arrays are the model's own, not copies."""
        arguments = {name: to_json(value) for name, value in self._get_params().items()}
        return {"class": type(self).__name__, "arguments": arguments, "tables": self._engine.state()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically, with no pickle, for `stream_nb.load`."""
        with self._lock:
            archive.save({"learner": self.state()}, Path(path))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_rows": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        clone = super().clone(new_params)
        if include_attributes:
            clone._engine = copy.deepcopy(self._engine)
        return clone

    def _new_rows(self) -> Rows:
        self._rows = Rows(self._kinds, self._engine)
        return self._rows

    def _encode(self, features: pl.DataFrame, rows: int) -> Encoded:
        if features.width and features.height != rows:
            raise ValueError(f"the frame has {features.height} rows but the steps say {rows}")
        return encode(((series.name[2:], series) for series in features.get_columns()), rows, self._kinds)

    def _run(self, encoded: Encoded, steps: Steps, **options: Any) -> Answers:
        with self._lock:
            if steps.labels:
                self._rows = None
            return self._engine.run(encoded, steps, **options)

    def _predict(self, encoded: Encoded, *, in_logs: bool = False) -> Floats:
        rows = encoded.values.shape[1]
        steps = Steps(rows, np.arange(rows), np.ones(rows, bool), np.full(rows, -1, np.int32), ())
        return self._run(encoded, steps, in_logs=in_logs)[0]

    def _explain(self, encoded: Encoded) -> list[dict[Any, float]]:
        chosen = self._decisions.decide(self._predict(encoded), self.classes)
        return contributions(encoded, chosen, lambda changed: self._predict(changed, in_logs=True))


def shared_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Pick out those of a constructor's arguments that `Learner` takes. river needs each spelled out."""
    return {name: arguments[name] for name in inspect.signature(Learner).parameters if name in arguments}


def _learning(codes: NDArray[np.int32], labels: list[Hashable]) -> Steps:
    return Steps(len(codes), np.arange(len(codes)), np.zeros(len(codes), bool), codes, labels)
