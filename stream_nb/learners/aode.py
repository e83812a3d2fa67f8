"""Averaged one-dependence estimators."""

from collections.abc import Hashable

from stream_nb.learners.arguments import check_number
from stream_nb.learners.base import Learner, shared_arguments
from stream_nb.learners.decisions import Costs
from stream_nb.learners.engine import Engine
from stream_nb.learners.kinds import Names
from stream_nb.learners.pair_engine import MARGINALS_SHARE, PairEngine


class AODE(Learner):
    """Lets every feature in turn be the parent of all others, and averages the results.

    A value acts as a parent once it has been learned `min_parent_count` times; where none has, this is
    naive Bayes. The other arguments are those of `Learner`. See Webb, Boughton and Wang, "Not so naive
    Bayes: aggregating one-dependence estimators", 2005.

    >>> model = AODE()
    >>> for left, right in ["00", "01", "10", "11"]:
    ...     model.learn_one({"left": left, "right": right}, left != right)
    >>> model.predict_one({"left": "1", "right": "0"})
    True
    """

    def __init__(
        self,
        min_parent_count: float = 1,
        *,
        alpha: float = 1.0,
        var_smoothing: float = 0.1,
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
        check_number("min_parent_count", min_parent_count, 0)
        self.min_parent_count = min_parent_count
        super().__init__(**shared_arguments(locals()))

    def _new_engine(self) -> Engine:
        return PairEngine(self._new_marginals(MARGINALS_SHARE), None, self.min_parent_count, choosing=False)
