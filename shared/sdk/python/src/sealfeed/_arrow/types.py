"""The types of columns. docs/guides/files.md states the rule, which `sealfeed table` follows for Parquet."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

from .split import Cells, first_bytes, parse_cells, unquote

_KINDS = {"t": "boolean", "f": "boolean", '"': "string", "{": "nested", "[": "nested"}
_BOOLEANS = ("true|false", "True|False", "TRUE|FALSE")
_SHORT_DECIMAL = 18
_LONG_DECIMAL = 38
_SURELY_A_DOUBLE = 15  # No number of so few characters loses a digit.


def infer(cells: pa.ChunkedArray, *, type_text: bool) -> pa.DataType:
    """Returns the type that loses nothing of any cell. Text stays text, unless `type_text`."""
    kinds = {_KINDS.get(first, "number") for chunk in cells.chunks for first in first_bytes(chunk)}
    if len(kinds) > 1 or kinds == {"nested"}:
        return pa.json_()
    if kinds == {"boolean"}:
        return pa.bool_()
    if kinds == {"number"}:
        return _number_type(cells)
    return _text_type(cells) if kinds and type_text else pa.string()


def _number_type(numbers: pa.ChunkedArray) -> pa.DataType:
    if _casts(numbers, pa.int64()):
        return pa.int64()
    if _any(pc.match_substring_regex(numbers, "[.eE]")) and _fit_doubles(numbers):
        return pa.float64()
    return pa.json_() if _any(pc.match_substring_regex(numbers, "[eE]")) else _decimal_type(numbers) or pa.json_()


def _decimal_type(numbers: pa.ChunkedArray) -> pa.DataType | None:
    length = pc.binary_length(numbers)
    point = pc.find_substring(numbers, ".")
    point = pc.if_else(pc.less(point, 0), length, point)
    scale = max(pc.max(pc.subtract(length, point)).as_py() - 1, 0)
    digits = pc.max(pc.subtract(point, pc.starts_with(numbers, "-").cast(pa.int32()))).as_py() + scale
    if digits > _LONG_DECIMAL:
        return None
    return pa.decimal128(_SHORT_DECIMAL if digits <= _SHORT_DECIMAL else _LONG_DECIMAL, scale)


def _fit_doubles(numbers: pa.ChunkedArray | pa.Array) -> bool:
    """Reports whether the shortest text of the nearest double has the digits of each number."""
    doubtful = numbers.filter(pc.or_(pc.greater(pc.binary_length(numbers), _SURELY_A_DOUBLE), pc.match_substring_regex(numbers, "[eE]")))
    nearest = doubtful.cast(pa.float64()).cast(pa.string())
    differ = pc.not_equal(doubtful, nearest)
    given, kept = (pc.ascii_trim(pc.replace_substring_regex(text.filter(differ), r"\.|[eE].*", ""), "-0") for text in (doubtful, nearest))
    return not _any(pc.not_equal(given, kept))


def _text_type(cells: pa.ChunkedArray) -> pa.DataType:
    """Types a column of strings if all are written in one form, in which each value has just one text. The first says which."""
    filled = (chunk.filter(pc.not_equal(chunk, '""')) for chunk in cells.chunks)
    first = next((unquote(chunk[:1])[0].as_py() for chunk in filled if len(chunk)), "")
    form = _form_of(first)
    if form is None:
        return pa.string()
    pattern, kind = form
    text = pa.chunked_array([_without_empty(unquote(chunk)) for chunk in cells.chunks])
    if not _all(pc.match_substring_regex(text, f"^(?:{pattern})$")):
        return pa.string()
    if kind is not None:
        return kind if _casts(text, kind) else pa.string()
    return pa.int64() if _casts(text, pa.int64()) else _decimal_type(text) or pa.string()


def _form_of(text: str) -> tuple[str, pa.DataType | None] | None:
    """Returns the pattern of the texts that are written as this one is, and their type. That of numbers depends on them all."""
    if number := re.fullmatch(r"-?\d+(?:\.(\d{1,38}))?", text):
        places = len(number[1] or "")
        if not places:
            return r"0|-?[1-9]\d*", None
        below_one = "|".join(rf"0{{{zeros}}}[1-9]\d{{{places - zeros - 1}}}" for zeros in range(places))  # Zero has no minus.
        return rf"(?:0|-?[1-9]\d*)\.\d{{{places}}}|-0\.(?:{below_one})", None
    for words in _BOOLEANS:
        if re.fullmatch(words, text):
            return words, pa.bool_()
    day = r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])-\d\d-\d\d"
    if re.fullmatch(day, text):
        return day, pa.date32()
    if time := re.fullmatch(day + r"([T ])\d\d:\d\d:\d\d(?:\.(\d{1,6}))?(Z?)", text):
        fraction = rf"\.\d{{{len(time[2])}}}" if time[2] else ""
        return rf"{day}{time[1]}\d\d:\d\d:\d\d{fraction}{time[3]}", pa.timestamp("us", "UTC" if time[3] else None)
    return None


def convert(cells: Cells, kind: pa.DataType, *, inferred: bool = False, rounding: bool = True) -> pa.Array:
    """Returns the cells as a type. It raises ArrowInvalid rather than change a value, except to round it to a float."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), kind)
    if kind == pa.json_():
        return pa.ExtensionArray.from_storage(kind, cells)
    if pa.types.is_nested(kind):
        return parse_cells(cells, kind)
    text = unquote(cells)
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return text.cast(kind)
    text = _without_empty(text)
    if not inferred and (pa.types.is_integer(kind) or pa.types.is_decimal(kind)):
        text = _plain_digits(text, kind)
    if not rounding and pa.types.is_floating(kind) and not _fit_doubles(text):
        raise pa.ArrowInvalid("a double cannot hold all its digits")
    return text.cast(kind)


def _plain_digits(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """Checks numbers before Arrow's cast, which reads 0x10 as 16 and lets a very long decimal overflow."""
    whole, scale = (kind.precision - kind.scale, kind.scale) if pa.types.is_decimal(kind) else (20, 0)
    if _all(pc.match_substring_regex(text, rf"^-?\d{{1,{max(whole, 1)}}}" + (rf"(\.\d{{1,{scale}}})?$" if scale else "$"))):
        return text
    if not _all(pc.match_substring_regex(text, rf"^[-+]?(0+|0*\d{{1,{max(whole, 1)}}})(\.(0+|\d{{0,{scale}}}0*))?$")):
        raise pa.ArrowInvalid("it is not a number of that many digits")
    return pc.replace_substring_regex(pc.ascii_ltrim(text, "+"), r"\.0*$|(\.\d*[1-9])0+$", r"\1")


def _without_empty(text: pa.Array) -> pa.Array:
    is_empty = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(is_empty, None, text) if _any(is_empty) else text


def _casts(text: pa.ChunkedArray, kind: pa.DataType) -> bool:
    try:
        text[:1].cast(kind)  # A cast that fails is slow, as it makes a message for each cell.
        for chunk in text.chunks:
            chunk.cast(kind)
    except pa.ArrowInvalid:
        return False
    return True


def _any(flags: pa.ChunkedArray | pa.Array) -> bool:
    return bool(pc.any(flags).as_py())


def _all(flags: pa.ChunkedArray | pa.Array) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())
