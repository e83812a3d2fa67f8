"""The super-parent one-dependence estimator."""

from collections.abc import Hashable

from stream_nb.learners.base import Learner, shared_arguments
from stream_nb.learners.decisions import Costs
from stream_nb.learners.engine import Engine
from stream_nb.learners.kinds import Names
from stream_nb.learners.pair_engine import MARGINALS_SHARE, PairEngine


class SPODE(Learner):
    """Lets every feature depend on the class and on one super-parent.

    Without a `parent`, every feature is tested as one on each event before it is learned, and the one
    with the best record stands. The other arguments are those of `Learner`.

    >>> model = SPODE(parent="left")
    >>> for left, right in ["00", "01", "10", "11"]:
    ...     model.learn_one({"left": left, "right": right}, left != right)
    >>> model.predict_one({"left": "1", "right": "1"})
    False
    """

    def __init__(
        self,
        parent: Hashable = None,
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
        if not isinstance(parent, Hashable):
            raise TypeError(f"parent must be the name of one feature, not {parent!r}")
        self.parent = parent
        super().__init__(**shared_arguments(locals()))
        if parent in (self.text or ()):
            raise ValueError(f"{parent!r} is text, which depends on the class alone: choose another parent")

    def _new_engine(self) -> Engine:
        return PairEngine(self._new_marginals(MARGINALS_SHARE), self.parent, 0, choosing=self.parent is None)

    @property
    def super_parent(self) -> Hashable:
        """The given parent, or the feature with the best record so far."""
        if self.parent is not None:
            return self.parent
        roles = zip(self._engine.marginals.features, self._engine.own.roles, strict=False)
        records = [
            (name, role["record"]) for (name, _), role in roles if role["is_parent"] and role["column"] >= 0
        ]
        return max(records, key=lambda entry: entry[1], default=(None,))[0]
