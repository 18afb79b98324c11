"""A study's result, from the JSON that holds it back to its dataclass."""

from dataclasses import dataclass, is_dataclass
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from experiments.engine.replay.estimators import Estimate

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Baseline:
    """What the slot ran when a replay was asked for."""

    policy: str
    ctr: Estimate
    replayed: bool  # else it is what its readers really gave


def load_result(kind: type[_Result], stored: object) -> _Result:
    """The inverse of `dataclasses.asdict`. Keys that are not fields are left out."""
    return cast(_Result, _load(kind, stored))


def _load(kind: Any, value: Any) -> object:
    if value is None:
        return None
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _load(hints[name], value[name]) for name in hints.keys() & value})
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:  # only ever with None
        return _load(arguments[0], value)
    if origin is list:
        return [_load(arguments[0], item) for item in value]
    if origin is dict:
        return {key: _load(arguments[1], item) for key, item in value.items()}
    return value
