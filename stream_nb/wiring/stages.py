"""Builds the stages from the settings."""

import inspect
from typing import Any

import polars as pl

from stream_nb.archive import State
from stream_nb.decoding.roles import Roles
from stream_nb.decoding.values import read_categories
from stream_nb.errors import StreamNbError
from stream_nb.join.by_id import JoinById
from stream_nb.join.delay import Delay
from stream_nb.join.schedule import Scheduler
from stream_nb.learners import LEARNERS, Learner, restore
from stream_nb.learners.names import to_json
from stream_nb.pipeline.engine import Engine
from stream_nb.settings import Settings
from stream_nb.spelling import suggestion

KINDS = ("categorical", "numeric", "text")
DECISION_ARGUMENTS = ("costs", "threshold", "positive")
"""These change no table, so they may differ from one start to the next."""


def roles_of(settings: Settings) -> Roles:
    return Roles(
        label=settings.label,
        id=settings.id,
        time=settings.time,
        label_time=settings.label_time,
        time_format=settings.time_format,
        expired_label=None if settings.expired_label is None else _as_class(settings.expired_label),
        joined=settings.labels is not None,
        categorical=_sorted(settings.categorical),
        numeric=_sorted(settings.numeric),
        text=_sorted(settings.text),
        ignore=_sorted(settings.ignore),
    )


def new_learner(settings: Settings) -> Learner:
    learner, arguments = LEARNERS[settings.model], learner_arguments(settings)
    known = [name for name in inspect.signature(learner).parameters if name not in KINDS]
    for name in settings.set:
        if name not in known:
            hint = f"use --{name} FIELD" if name in KINDS else suggestion(name, known)
            raise StreamNbError(f"--set {name}: the model {settings.model!r} has no such argument; {hint}")
    try:
        return learner(**arguments)
    except (TypeError, ValueError) as error:
        raise StreamNbError(f"--set: {error}") from error


def learner_arguments(settings: Settings) -> dict[str, Any]:
    """Return the constructor's arguments, with classes and fields named as the pipeline names them."""
    roles = roles_of(settings)
    arguments = settings.set | {kind: getattr(roles, kind) or None for kind in KINDS}
    if arguments.get("positive") is not None:
        arguments["positive"] = _as_class(arguments["positive"])
    if arguments.get("parent") is not None:
        arguments["parent"] = str(arguments["parent"])
    if isinstance(costs := arguments.get("costs"), dict) and all(type(row) is dict for row in costs.values()):
        arguments["costs"] = {
            _as_class(true): {_as_class(said): cost for said, cost in row.items()}
            for true, row in costs.items()
        }
    return arguments


def new_engine(settings: Settings, state: State | None = None) -> Engine:
    """Build an engine: new, or from `Engine.state()` with today's costs and threshold."""
    learner = new_learner(settings)
    if state:
        decisions = {name: to_json(getattr(learner, name)) for name in DECISION_ARGUMENTS}
        learner = restore(state["learner"] | {"arguments": state["learner"]["arguments"] | decisions})
    return Engine(learner, _scheduler(settings), state)


def model_settings(settings: Settings) -> dict[str, Any]:
    """Return, as JSON by option, what must stay the same for as long as a model learns."""
    arguments = new_learner(settings).state()["arguments"]
    return {
        "--model": settings.model,
        **{f"--{kind}": list(_sorted(getattr(settings, kind))) for kind in KINDS},
        **{f"--set {name}": arguments[name] for name in arguments if name not in KINDS + DECISION_ARGUMENTS},
        "--label-delay": settings.label_delay,
        "--labels": settings.labels is not None,
    }


def field_settings(settings: Settings) -> dict[str, Any]:
    """Return, as JSON by option, what must stay the same for as long as one input is read."""
    return {
        "--label": settings.label,
        "--id": settings.id,
        "--time": settings.time,
        "--label-time": settings.label_time,
        "--ignore": list(_sorted(settings.ignore)),
    }


def _scheduler(settings: Settings) -> Scheduler:
    if settings.labels is None:
        return Delay(settings.label_delay)
    return JoinById(
        settings.max_waiting, settings.label_timeout, roles_of(settings).expired_label, settings.shared
    )


def _sorted(names: list[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))


def _as_class(label: object) -> str:
    name: str | None = read_categories(pl.Series([str(label)]))[0]
    if name is None:
        raise StreamNbError(f"{label!r} counts as a missing label, so it cannot name a class")
    return name
