"""The learners. An event goes from `frames` or `rows`, as cells, through an `Engine` to its kernel."""

from stream_nb.archive import State
from stream_nb.errors import DamagedArchiveError
from stream_nb.learners.adaptive.learner import AdaptiveAODE
from stream_nb.learners.aode import AODE
from stream_nb.learners.base import Learner
from stream_nb.learners.batch import Scored, Steps
from stream_nb.learners.naive_bayes import CategoricalNB, GaussianNB, NaiveBayes
from stream_nb.learners.names import from_json
from stream_nb.learners.spode import SPODE

__all__ = [
    "AODE",
    "LEARNERS",
    "SPODE",
    "AdaptiveAODE",
    "CategoricalNB",
    "GaussianNB",
    "Learner",
    "NaiveBayes",
    "Scored",
    "Steps",
    "restore",
]

LEARNERS: dict[str, type[Learner]] = {
    "adaptive": AdaptiveAODE,
    "aode": AODE,
    "spode": SPODE,
    "nb": NaiveBayes,
}
"""By the names that `--model` takes."""

FAMILY: tuple[type[Learner], ...] = (*LEARNERS.values(), GaussianNB, CategoricalNB)


def restore(state: State) -> Learner:
    """Return the model that `Learner.state` describes."""
    try:
        learner = {member.__name__: member for member in FAMILY}[state["class"]]
        model = learner(**{name: from_json(value) for name, value in state["arguments"].items()})
        model._engine.load(state["tables"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DamagedArchiveError(f"the stored model does not fit together ({error!r})") from error
    return model
