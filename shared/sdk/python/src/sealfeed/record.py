"""Records, as they are read and as they are sent."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any, TypeAlias

from . import _json
from .errors import InvalidRecordError

MAX_BATCH_RECORDS = 10_000
MAX_BATCH_BYTES = 4 << 20


class _Stored:
    """What a record and a side of a diff share: a version, and perhaps a payload."""

    def __init__(self, fields: dict[str, Any], payloads: list[str]) -> None:
        self._fields = fields
        self._json: str | None = payloads[fields.pop("value")] if isinstance(fields.get("value"), int) else None

    @property
    def version(self) -> int:
        return int(self._fields.get("version", 0))

    @property
    def offset(self) -> int:
        """The record's number in its feed. A record of an unsealed stream has none."""
        if "offset" not in self._fields:
            raise AttributeError("the record has no offset until its stream is sealed")
        return int(self._fields["offset"])

    @cached_property
    def value(self) -> Any:
        """A str, bytes, or parsed JSON whose fractions are Decimals. None for a tombstone, or if payloads were left out."""
        return self._parse_value()

    def _parse_value(self) -> Any:
        if self._json is not None:
            return _json.loads(self._json)
        if "value_base64" in self._fields:
            return base64.b64decode(self._fields["value_base64"])
        return self._fields.get("value")

    @property
    def payload(self) -> bytes | None:
        """The bytes that are stored."""
        value = self._json if self._json is not None else self._parse_value()
        return value.encode() if isinstance(value, str) else value

    @property
    def fingerprint(self) -> str | None:
        """In hex. A record has one only if its producer gave it; otherwise the payload's SHA-256 serves."""
        return self._fields.get("fingerprint")

    def to_json(self) -> str:
        """Returns it as the API gave it."""
        fields = _json.dumps(self._fields)
        return fields if self._json is None else f'{fields[:-1]},"value":{self._json}}}'

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Stored) and (self._fields, self._json) == (other._fields, other._json)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.to_json()})"


class KeyState(_Stored):
    """The record that holds a key's value on one side of a diff or a merge."""


class Record(_Stored):
    """A record that was read. Unless its value has been edited, appending it again stores the same bytes."""

    @property
    def key(self) -> str | None:
        return self._fields.get("key")

    @property
    def tombstone(self) -> bool:
        return bool(self._fields.get("tombstone"))

    @property
    def headers(self) -> dict[str, str]:
        return dict(self._fields.get("headers", ()))

    @property
    def commit(self) -> int | None:
        """None until the record's stream is sealed."""
        return self._fields.get("commit")

    @property
    def stream(self) -> int:
        return int(self._fields["stream"])

    @property
    def seq(self) -> int:
        return int(self._fields["seq"])

    @property
    def time(self) -> datetime:
        """When it was appended."""
        return _json.parse_time(self._fields["time"])

    @property
    def size(self) -> int | None:
        """Of the payload. Like `sha256`, it comes with `payload=False` and from the calls for one record."""
        return self._fields.get("size")

    @property
    def sha256(self) -> str | None:
        return self._fields.get("sha256")

    def with_headers(self, headers: Mapping[str, str]) -> Record:
        """Returns a copy of the record as it was read, with these headers in place of its own."""
        copy = Record({**self._fields, "headers": dict(headers)}, [])
        copy._json = self._json
        return copy

    def _edited(self) -> Mapping[str, Any] | None:
        """Returns what to append in the record's place, if its value was changed after it was read."""
        if "value" not in vars(self) or repr(self.value) == repr(self._parse_value()):  # == takes 1.0 and True for 1.
            return None
        return {"key": self.key, "version": self._fields.get("version"), "value": self.value, "headers": self.headers}


def changed_fields(before: KeyState, after: KeyState) -> list[str] | None:
    """Returns the names of the members whose text differs, if both payloads are JSON objects."""
    old = _json.members(before._json or "")
    new = _json.members(after._json or "")
    if old is None or new is None:
        return None
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))


def with_payload(state: KeyState, record: Record) -> KeyState:
    payload: dict[str, Any] = {name: record._fields[name] for name in ("value", "value_base64") if name in record._fields}
    filled = KeyState({**state._fields, **payload}, [])
    filled._json = record._json
    return filled


RecordLike: TypeAlias = Record | Mapping[str, Any]
"""A record that was read, or a dict with `key`, `version`, `value` or `tombstone`, `headers` and `fingerprint`."""


def encode(record: RecordLike, index: int) -> bytes:
    """Returns a record as JSON. The server checks the fields."""
    try:
        if isinstance(record, Record):
            edited = record._edited()
            if edited is None:
                return record.to_json().encode()
            record = edited
        if not isinstance(record, dict | Mapping):
            raise TypeError(f"a record is a dict such as {{'key': 'a', 'value': 1}}, not a {type(record).__name__}")
        if isinstance(record.get("value"), bytes | bytearray):
            record = {**record, "value": None, "value_base64": base64.b64encode(record["value"]).decode()}
        return _json.dumps(record).encode()
    except (TypeError, ValueError) as cause:
        error = InvalidRecordError(f"record {index} cannot be written as JSON: {cause}")
        error.index = index
        raise error from cause


def each(records: RecordLike | Iterable[RecordLike]) -> Iterable[RecordLike]:
    """Lets one record stand for a list of one."""
    return [records] if isinstance(records, Record | Mapping) else records


def encode_all(records: RecordLike | Iterable[RecordLike]) -> Iterator[bytes]:
    return (encode(record, index) for index, record in enumerate(each(records)))


def batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Groups encoded records within the limits of one append."""
    batch: list[bytes] = []
    size = 0
    for line in lines:
        if batch and (len(batch) == MAX_BATCH_RECORDS or size + len(line) >= MAX_BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += len(line) + 1
    if batch:
        yield batch
