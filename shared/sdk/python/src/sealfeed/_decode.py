"""Turns parsed responses into the dataclasses of `models`."""

from __future__ import annotations

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeAlias, TypeVar, cast

from . import _json
from .record import KeyState, Record

T = TypeVar("T")
_Decoder: TypeAlias = Callable[[Any, list[str]], Any]


def decode(kind: type[T], data: Any, payloads: list[str]) -> T:
    """Builds a `kind` by its annotations. Members that a newer server has added are ignored."""
    return cast(T, _decoder(cast(Any, kind))(data, payloads))


@functools.cache
def _decoder(kind: Any) -> _Decoder:
    origin = typing.get_origin(kind)
    if kind in (Record, KeyState):
        return cast(_Decoder, kind)
    if kind is datetime:
        return lambda data, _: _json.parse_time(data)
    if origin in (types.UnionType, typing.Union):  # Always `X | None`, and a null member is never decoded.
        return _decoder(typing.get_args(kind)[0])
    if origin is list:
        item = _decoder(typing.get_args(kind)[0])
        return lambda data, payloads: [item(element, payloads) for element in data]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _dataclass_decoder(kind)
    return lambda data, _: data


def _dataclass_decoder(kind: type) -> _Decoder:
    # A field such as `import_` has its underscore only because the member's name is a keyword.
    fields = [(name, name.rstrip("_"), _decoder(hint)) for name, hint in typing.get_type_hints(kind).items()]

    def build(data: Any, payloads: list[str]) -> Any:
        return kind(**{name: field(data[member], payloads) for name, member, field in fields if data.get(member) is not None})

    return build
