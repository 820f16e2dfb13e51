"""The rows of a frame as records, encoded a column at a time."""

from __future__ import annotations

import base64
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .. import _json
from ..errors import InvalidRecordError, InvalidRequestError
from ..record import MAX_BATCH_RECORDS
from ..schema import Column, Schema


class Frame:
    """A DataFrame, an Arrow table or any other Arrow stream, which can be read once."""

    def __init__(self, frame: Any) -> None:
        self._reader = _open(frame)
        self._names: list[str] = self._reader.schema.names
        if not self._names or len(set(self._names)) < len(self._names):
            raise InvalidRequestError(f"the frame needs columns, each with a name of its own; it has {self._names}")

    def types(self) -> dict[str, str]:
        """Returns each column's type, as a schema names it."""
        return {column.name: _type_name(column.type) for column in self._reader.schema}

    def schema(self, key: list[str]) -> Schema:
        """Returns the schema that the frame brings. The server learns from the keys how those are spelt."""
        types = self.types() | {name: "undecided" for name, kind in self.types().items() if name in key and kind not in ("text", "integer")}
        return Schema(key, [Column(name, kind, declared=False) for name, kind in types.items()])

    def records(self, key: list[str], version: str | None) -> Iterator[bytes]:
        """Yields each row as a record in JSON, whose value is an object of all its columns."""
        for name in key if version is None else [*key, version]:
            if name not in self._names:
                raise InvalidRequestError(f"the frame has no column {name!r}; it has {self._names}")
        first_row = 0
        for batch in self._reader:
            for start in range(0, len(batch), MAX_BATCH_RECORDS):
                rows = batch.slice(start, MAX_BATCH_RECORDS)
                yield from _encode_rows(rows, key, version, first_row).view(pa.binary()).to_pylist()
                first_row += len(rows)


def _type_name(kind: pa.DataType) -> str:
    """Is "undecided" where only the cells can tell, as whether nanoseconds fit a timestamp."""
    if pa.types.is_dictionary(kind):
        return _type_name(kind.value_type)
    if pa.types.is_null(kind) or kind == pa.uint64() or getattr(kind, "unit", None) == "ns":
        return "undecided"
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})" if 0 <= kind.scale <= kind.precision <= 38 else "undecided"
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    for name, matches in _KINDS.items():
        if matches(kind):
            return name
    return "undecided" if isinstance(kind, pa.BaseExtensionType) else "text"


def _is_binary(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


_KINDS: dict[str, Callable[[pa.DataType], bool]] = {
    "integer": pa.types.is_integer,
    "double": pa.types.is_floating,
    "boolean": pa.types.is_boolean,
    "date": pa.types.is_date,
    "time": pa.types.is_time,
    "binary": _is_binary,
    "json": lambda kind: pa.types.is_nested(kind) or isinstance(kind, pa.JsonType),
}


def _open(frame: Any) -> pa.RecordBatchReader:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):  # An index is data only if it has a name.
        frame = pa.Table.from_pandas(frame, preserve_index=any(name is not None for name in frame.index.names))
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"write takes a DataFrame or an Arrow table, not a {type(frame).__name__}; append takes records")
    return pa.RecordBatchReader.from_stream(frame)


def _encode_rows(rows: pa.RecordBatch, key_names: list[str], version: str | None, first_row: int) -> pa.Array:
    parts: list[str | pa.Array] = ["{"]
    if key_names:
        cells = [_identifier(rows[name], name, first_row) for name in key_names]
        key = cells[0] if len(cells) == 1 else _join("[", pc.binary_join_element_wise(*map(_quote, cells), ","), "]")
        parts += ['"key":', _quote(key), ","]
    if version is not None:
        column = rows[version]
        if pa.types.is_timestamp(column.type):
            column = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
        parts += ['"version":', _quote(_identifier(column, version, first_row)), ","]
    for i, name in enumerate(rows.schema.names):
        try:
            parts += [("," if i else '"value":{') + _json.dumps(name) + ":", _to_json(rows[name]).fill_null("null")]
        except (TypeError, ValueError, pa.ArrowNotImplementedError) as cause:
            raise InvalidRecordError(f"column {name!r} cannot be written as JSON: {cause}") from cause
    return _join(*parts, "}}")


def _identifier(column: pa.Array, name: str, first_row: int) -> pa.Array:
    """Returns the text of a column that is a key or a version."""
    if pa.types.is_floating(column.type):
        raise InvalidRecordError(f"column {name!r} has floats, which cannot be a key or a version: make it integers or text")
    if column.null_count:
        raise InvalidRecordError(f"column {name!r} is null in row {first_row + pc.index(column.is_null(), True).as_py()}")
    return _to_text(column)


def _to_json(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _to_json(column.dictionary).take(column.indices)
    kind = column.type
    if pa.types.is_floating(kind):
        if pc.any(pc.is_inf(column)).as_py():
            raise ValueError("JSON has no infinity")
        text = pc.if_else(pc.is_nan(column), None, column.cast(pa.string()))  # NaN is how pandas says null.
        return pc.if_else(pc.match_substring_regex(text, "[.e]"), text, _join(text, ".0"))  # It must not come back as an integer.
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return column.cast(pa.string())
    if pa.types.is_decimal(kind) or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        values = column.to_pylist(maps_as_pydicts="strict")
        if isinstance(kind, pa.JsonType):
            values = [None if value is None else _json.loads(value) for value in values]
        return pa.array([None if value is None else _json.dumps(value) for value in values], pa.string())
    return _quote(_to_text(column))


def _to_text(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_timestamp(kind):
        # All have six decimals, so that a table reads them as one form. Only a time that needs them has nine.
        text = pc.replace_substring(column.cast(pa.timestamp("ns" if kind.unit == "ns" else "us")).cast(pa.string()), " ", "T")
        if kind.unit == "ns":
            text = pc.replace_substring_regex(text, "000$", "")
        return _join(text, "Z") if kind.tz else text
    if pa.types.is_duration(kind):
        raise TypeError("JSON has no durations: make it a number of some unit")
    if _is_binary(kind):
        return pa.array([None if value is None else base64.b64encode(value).decode() for value in column.to_pylist()], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return pa.array([str(value) for value in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def _quote(text: pa.Array) -> pa.Array:
    if not pc.any(pc.match_substring_regex(text, r'["\\\x00-\x1f]')).as_py():
        return _join('"', text, '"')
    return pa.array([None if value is None else _json.dumps(value) for value in text.to_pylist()], pa.string())


def _join(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
