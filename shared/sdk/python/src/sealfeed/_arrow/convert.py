"""From a schema's types to Arrow's, which are more. The server reads the cells, and Arrow only narrows or widens the result."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from ..errors import ColumnTypeError

_LONGEST_DECIMAL = 38
_ARROW_TYPES = {
    "text": pa.string(),
    "undecided": pa.string(),
    "integer": pa.int64(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "binary": pa.binary(),
    "json": pa.json_(),
}


def arrow_type(name: str) -> pa.DataType:
    if digits := re.fullmatch(r"decimal\((\d+),(\d+)\)", name):
        return pa.decimal128(int(digits[1]), int(digits[2]))
    return _ARROW_TYPES[name]


def type_to_ask_for(own: str, wanted: pa.DataType) -> str:
    """Returns the type in which the server is to send a column, so that it can become the wanted one."""
    if wanted == arrow_type(own):
        return own
    if pa.types.is_decimal(wanted) and 0 <= wanted.scale <= wanted.precision <= _LONGEST_DECIMAL:
        return f"decimal({wanted.precision},{wanted.scale})"
    if pa.types.is_timestamp(wanted) and (wanted.unit != "ns" or own not in ("text", "json")):  # The server has no nanoseconds.
        return "timestamptz" if wanted.tz or own == "timestamptz" else "timestamp"
    choices = {
        "decimal(20,0)": wanted == pa.uint64(),
        "integer": pa.types.is_integer(wanted),
        "double": pa.types.is_floating(wanted),
        "boolean": pa.types.is_boolean(wanted),
        "date": pa.types.is_date(wanted),
        "time": pa.types.is_time(wanted),
        "binary": own == "binary" and wanted in (pa.large_binary(), pa.binary_view()),
        "json": wanted == pa.json_() or pa.types.is_nested(wanted),
    }
    return next((name for name, fits in choices.items() if fits), "text")


def convert(name: str, cells: pa.ChunkedArray, kind: pa.DataType, keys: pa.ChunkedArray) -> pa.ChunkedArray:
    """Returns a column as a type. It changes no value, except to round it to a float."""
    if cells.type == kind:
        return cells

    def attempt(part: pa.ChunkedArray) -> pa.ChunkedArray | None:
        try:
            return pa.chunked_array([_cast(chunk, kind) for chunk in part.chunks], kind)
        except pa.ArrowInvalid:
            return None

    converted = attempt(cells)
    if converted is not None:
        return converted
    low = 0
    high = len(cells)
    while high - low > 1:  # Arrow does not say which cell failed.
        middle = (low + high) // 2
        low, high = (low, middle) if attempt(cells[low:middle]) is None else (middle, high)
    raise misfit(name, keys[low].as_py(), str(cells[low].as_py()), kind)


def misfit(column: str, key: str | None, cell: str, kind: pa.DataType) -> ColumnTypeError:
    return ColumnTypeError(f'in the column "{column}" of the key "{key or ""}", {cell[:80]!r} does not fit the type {kind}')


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), kind)
    if cells.type == pa.json_():
        return _parse(cells.storage, kind)
    if cells.type == pa.string() and (pa.types.is_temporal(kind) or pa.types.is_decimal(kind)):
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    return cells.cast(kind)


def _parse(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    """Has Arrow's JSON reader turn JSON into a nested type."""
    lines = pc.binary_join_element_wise('{"v":', texts.fill_null("null"), "}\n", "")
    size = pc.sum(pc.binary_length(lines)).as_py()
    options = pyarrow.json.ParseOptions(explicit_schema=pa.schema({"v": kind}), unexpected_field_behavior="error")
    blocks = pyarrow.json.ReadOptions(use_threads=False, block_size=size + 1)
    return pyarrow.json.read_json(pa.BufferReader(lines.buffers()[2][:size]), blocks, options)["v"].combine_chunks()
