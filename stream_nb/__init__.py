"""Online Bayesian classifiers, and a pipeline that runs them on Kafka or files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_nb.learners import AODE, SPODE, AdaptiveAODE, CategoricalNB, GaussianNB, NaiveBayes
    from stream_nb.loading import load

__all__ = ["AODE", "SPODE", "AdaptiveAODE", "CategoricalNB", "GaussianNB", "NaiveBayes", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `stream-nb --help` and `status` do not wait for numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("stream_nb.loading" if name == "load" else "stream_nb.learners"), name)
