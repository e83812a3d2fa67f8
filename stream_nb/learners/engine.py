"""Running steps through a learner's kernel, and keeping its tables. `Learner` adds the public methods."""

import abc
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, ClassVar, Final, Self

import numpy as np
from numpy.typing import NDArray

from stream_nb.archive import State
from stream_nb.compiling import entry_point
from stream_nb.learners.batch import Cells, Event, Floats, Job, Steps
from stream_nb.learners.counting import CATEGORY, LARGEST_NUMBER, TOKENS
from stream_nb.learners.frames import Encoded
from stream_nb.learners.marginals import Change, Marginals

type Answers = tuple[Floats, NDArray[np.float32]]
"""The probabilities and the scores of each row."""
type Runner = Callable[[Cells, int, bool], int]
"""A kernel with all but `cells`, `start` and `resumed` filled in."""

_PLAIN: Final = ("C", "W")  # Contiguous and writeable, as the kernels were compiled for.
_entry_points: dict[Callable[..., int], Callable[..., int]] = {}


class Engine(abc.ABC):
    """A kernel with its tables. A subclass supplies the kernel, and any tables beyond the marginals.

    The kernel is called as `kernel(tables, own, cells, job, event, start, resumed)`. It runs the steps
    from `start` and returns how far it came. It stops short, between a step's prediction and its learning,
    when a table needs attention; it is then resumed at that step, and must learn it whatever room it has.
    """

    kernel: ClassVar[Any]

    def __init__(self, marginals: Marginals) -> None:
        self.marginals = marginals
        self.own: Any = ()
        """The subclass's arrays, as a named tuple. Their types must never change: calls do not check them."""

    def follow(self, change: Change, arrivals: Encoded) -> None:  # noqa: B027
        """Fit the own tables to the marginals, and make room in them for the one event in `arrivals`."""

    def score_width(self, classes: int) -> int:
        """Return how many scores a prediction leaves for its late label."""
        return 0

    @abc.abstractmethod
    def merge(self, other: Self) -> None:
        """Add another engine's tables, or raise ValueError if the sum would not be exact."""

    @property
    def nbytes(self) -> int:
        return self.marginals.nbytes + sum(table.nbytes for table in self.own)

    def state(self) -> State:
        return {"marginals": self.marginals.state()}

    def load(self, state: State) -> None:
        """Take over a stored state, raising ValueError, KeyError or TypeError if it does not fit together."""
        self.marginals.load(state["marginals"])

    def entry(self, cells: Cells, job: Job, event: Event) -> Callable[..., int]:
        """Return the kernel's machine code."""
        entry = _entry_points.get(kernel := type(self).kernel)
        if entry is None:
            examples = self.marginals.tables, self.own, cells._replace(values=np.empty((2, 2))), job, event
            entry = _entry_points[kernel] = entry_point(kernel, *examples, 0, False)
        return entry

    def bound(
        self, cells: Cells, job: Job, event: Event, start: int = 0, resumed: bool = False
    ) -> partial[int]:
        """Return a call of the kernel that holds until the tables are replaced."""
        self.wait()
        entry = self.entry(cells, job, event)
        return partial(entry, self.marginals.tables, self.own, cells, job, event, start, resumed)

    def runner(self, cells: Cells, job: Job, event: Event) -> Runner:
        """Return what runs this batch's steps."""
        return lambda cells, start, resumed: self.bound(cells, job, event, start, resumed)()

    @property
    def wait(self) -> Callable[[], None]:
        """What waits for the steps so far, and no later ones, if a runner leaves work to another thread."""
        return lambda: None

    def run(self, encoded: Encoded, steps: Steps, **options: Any) -> Answers:
        return self.start(encoded, steps, **options)()

    def start(
        self,
        encoded: Encoded,
        steps: Steps,
        *,
        weights: Floats | None = None,
        scores: NDArray[np.float32] | None = None,
        in_logs: bool = False,
    ) -> Callable[[], Answers]:
        """Run the steps, and return what waits for their answers."""
        marginals = self.marginals
        job = self._job(steps, weights, scores, in_logs)
        columns = len(encoded.features)
        event = Event.with_room(columns + len(encoded.tokens), columns, job.proba.shape[1])
        cells = Cells(encoded.values, encoded.tokens, marginals.columns(encoded.features))
        advance = self.runner(cells, job, event)
        step = advance(cells, 0, False)
        while step < len(job.row):
            label, features = steps.labels[job.label[step]], len(marginals.features)
            change = self._make_room(label, _one_row(encoded, job.row[step]))
            if job.classes[job.label[step]] < 0:
                job.classes[:] = self._classes_of(steps.labels)
            if change.features is not None or len(marginals.features) != features:
                cells = cells._replace(columns=marginals.columns(encoded.features))
            step = advance(cells, step, True)
        classes, wait = len(marginals.classes), self.wait

        def answers() -> Answers:
            wait()
            if scores is not None:
                job.scores[: len(scores)] = np.nan
            return np.ascontiguousarray(job.proba[:, :classes]), job.scores[:, : self.score_width(classes)]

        return answers

    def _classes_of(self, labels: Sequence[Hashable]) -> list[int]:
        return [self.marginals.classes.get(label, -1) for label in labels]

    def _job(self, steps: Steps, weights: Floats | None, scores: Any, in_logs: bool) -> Job:
        row, label = np.require(steps.row, np.int64, _PLAIN), np.require(steps.label, np.int32, _PLAIN)
        predict = np.require(steps.predict, np.bool_, _PLAIN)
        if not len(row) == len(predict) == len(label):
            raise ValueError("the steps' row, predict and label must be equally long")
        if len(row) and not (row.min() >= 0 and row.max() < steps.rows and label.max() < len(steps.labels)):
            raise ValueError("a step names a row or a label that is not there")
        classes = self._classes_of(steps.labels)
        most = len(self.marginals.classes) + classes.count(-1)
        kept = np.full((steps.rows, 0 if scores is None else self.score_width(most)), np.nan, np.float32)
        if scores is not None:
            kept[: len(scores), : scores.shape[1]] = scores
        weight = np.ones(len(row)) if weights is None else np.require(weights, np.float64, _PLAIN)
        proba = np.full((steps.rows, most), np.nan)
        return Job(row, predict, label, weight, np.array(classes, np.int64), proba, kept, in_logs)

    def _make_room(self, label: Hashable, arrivals: Encoded) -> Change:
        tokens = min(len(arrivals.tokens), int(self.marginals.head["max_values"]))
        categories = sum(kind == CATEGORY for _, kind in arrivals.features)
        change = self.marginals.make_room([label], arrivals.features, categories + tokens)
        self.follow(change, arrivals)
        return change


def _one_row(encoded: Encoded, row: int) -> Encoded:
    """Return the features that a row has, their values, and its tokens without the ends of their runs."""
    present = np.flatnonzero(np.abs(encoded.values[:, row]) <= LARGEST_NUMBER)
    features, values = [encoded.features[at] for at in present.tolist()], encoded.values[present, row]
    tokens = []
    for (_, kind), start in zip(features, values.tolist(), strict=True):
        while kind == TOKENS and not np.isnan(key := encoded.tokens[int(start)]):
            tokens.append(key)
            start += 1
    return Encoded(features, values, np.array(tokens))
