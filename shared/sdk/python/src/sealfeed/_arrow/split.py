"""Cuts a page of records into columns of JSON text, with no Python object for a cell.

Arrow's own JSON reader cannot do this: it turns 12.50 and large integers into doubles, and refuses a column that
mixes numbers with text. The server has checked the JSON and removed its white space, so it is enough to find the
punctuation outside strings, and how deep each mark lies.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
from numpy.typing import NDArray

Cells: TypeAlias = pa.Array
"""Strings: the JSON text of each row's cell, or null where it is absent or JSON's null."""

_Indexes: TypeAlias = NDArray[np.intp]
_PAGE_START = b'{"records":['
_FIELDS = ("key", "offset", "commit", "version", "tombstone", "value_base64")
_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"{[")] = 1
_DEPTH_STEP[list(b"}]")] = -1


@dataclass(frozen=True)
class SplitPage:
    fields: dict[str, Cells]
    """The records' own fields. `value` has only the payloads that are not rows: objects with each name once."""
    members: dict[str, Cells]
    places: dict[str, pa.Array]
    """For each member, numbers that put those of one row in order. They are null only where it is absent."""


def page_tail(body: bytes) -> dict[str, str | int | bool]:
    """Returns a page's members other than its records, which come first."""
    if not body.startswith(_PAGE_START):
        raise ValueError("it is not a page of records")
    tail: dict[str, str | int | bool] = json.loads(_PAGE_START + body[body.rindex(b"]") :])
    return tail


def split_page(body: bytes) -> SplitPage:
    text = body[len(_PAGE_START) : body.rindex(b"]")]
    data = np.frombuffer(text, np.uint8)
    places = _punctuation(text)
    marks = data[places]
    steps = _DEPTH_STEP[marks]
    levels = np.cumsum(steps, dtype=np.int16) + (steps < 0)  # A closing bracket is on the level that it closes.

    record_starts = places[(levels == 1) & (steps > 0)]
    count = len(record_starts)
    fields = _Members.on_level(text, data, places[levels == 1])
    by_field = fields.by_name(fields.owners(record_starts), count)
    absent = np.full(count, -1)

    value = by_field.get("value", absent)
    is_row = (value >= 0) & (data[fields.colons[value] + 1] == ord("{"))
    members = _Members.on_level(text, data, places[levels == 2])
    rows = members.owners(record_starts)
    if "headers" in by_field:  # They are on the second level too.
        inside = is_row[rows] & (members.colons > fields.colons[value[rows]]) & (members.colons < fields.ends[value[rows]])
        members = _Members(text, members.starts[inside], members.colons[inside], members.ends[inside])
        rows = rows[inside]
    by_member = members.by_name(rows, count)

    is_row &= sum(chosen >= 0 for chosen in by_member.values()) == np.bincount(rows, minlength=count)
    by_member = {name: np.where(is_row, chosen, -1) for name, chosen in by_member.items()}
    own = {name: by_field.get(name, absent) for name in _FIELDS} | {"value": np.where(is_row, -1, value)}
    order = {name: pa.array(chosen.astype(np.int32), mask=chosen < 0) for name, chosen in by_member.items()}
    return SplitPage(fields.values(own), members.values(by_member), order)


def _punctuation(text: bytes) -> _Indexes:
    """Returns where the brackets, colons and commas outside strings are."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    data = np.frombuffer(text, np.uint8)
    flags = data == ord('"')  # It is used again for each mark, since fresh memory costs more than a comparison.
    in_string = _odd_so_far(flags)
    is_mark = data == ord(",")
    for mark in b":{}[]":
        is_mark |= np.equal(data, mark, out=flags)
    is_mark &= np.logical_not(in_string, out=flags)
    return np.flatnonzero(is_mark)


def _odd_so_far(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Is `np.logical_xor.accumulate`, done on 64 flags at a time, which is many times faster."""
    packed = np.packbits(flags, bitorder="little")
    words = np.pad(packed, (0, -len(packed) % 8)).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    odd_before = np.logical_xor.accumulate(words[:-1] >> 63 == 1)
    words[1:] = np.where(odd_before, ~words[1:], words[1:])
    return np.unpackbits(words.view(np.uint8), count=len(flags), bitorder="little").view(np.bool_)


@dataclass(frozen=True)
class _Members:
    """Members of objects. A name lies between its start and its colon, and its value between there and its end."""

    text: bytes
    starts: _Indexes
    colons: _Indexes
    ends: _Indexes

    @classmethod
    def on_level(cls, text: bytes, data: NDArray[np.uint8], places: _Indexes) -> _Members:
        colons = np.flatnonzero(data[places] == ord(":"))
        return cls(text, places[colons - 1] + 1, places[colons], places[colons + 1])

    def owners(self, record_starts: _Indexes) -> _Indexes:
        """Returns the record that each member is in."""
        firsts = np.searchsorted(self.colons, record_starts)
        return np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(self.colons)))

    def by_name(self, rows: _Indexes, count: int) -> dict[str, _Indexes]:
        """Returns, for each name, which member each row has under it, or -1."""
        encoded = self._spans(self.starts, self.colons).take(np.arange(0, 2 * len(self.starts), 2)).dictionary_encode()
        numbers: dict[str, int] = {}  # Escapes let a name have several spellings.
        spellings = [numbers.setdefault(json.loads(name), len(numbers)) for name in encoded.dictionary.to_pylist()]
        grid = np.full((len(numbers), count), -1)
        grid[np.array(spellings, np.intp)[encoded.indices.to_numpy()], rows] = np.arange(len(rows))
        return dict(zip(numbers, grid, strict=True))

    def values(self, columns: dict[str, _Indexes]) -> dict[str, Cells]:
        spans = self._spans(self.colons + 1, self.ends)
        is_null = np.append(np.frombuffer(self.text, np.uint8)[self.colons + 1] == ord("n"), True)  # The last is for -1.
        return {name: spans.take(pa.array(2 * chosen, mask=is_null[chosen])) for name, chosen in columns.items()}

    def _spans(self, starts: _Indexes, ends: _Indexes) -> pa.Array:
        """Returns the text as strings, without a copy. The even ones are the spans, and the odd ones what lies between."""
        offsets = np.full(2 * len(starts) + 1, len(self.text), np.int32)
        offsets[:-1:2] = starts
        offsets[1::2] = ends
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(self.text)])


def first_bytes(cells: Cells) -> set[str]:
    """Returns the characters that the cells start with, which tell their JSON types."""
    cells = cells.drop_null()
    if not len(cells):
        return set()
    starts = np.frombuffer(cells.buffers()[1], np.int32)[cells.offset : cells.offset + len(cells)]
    return set(map(chr, np.flatnonzero(np.bincount(np.frombuffer(cells.buffers()[2], np.uint8)[starts]))))


def unquote(cells: Cells) -> pa.Array:
    """Returns the text of the cells that are strings, and the JSON text of the others."""
    kinds = first_bytes(cells)
    if '"' not in kinds:
        return cells
    if len(kinds) > 1:
        is_string = pc.starts_with(cells, '"')
        return pc.if_else(is_string, unquote(pc.if_else(is_string, cells, None)), cells)
    if (np.frombuffer(cells.buffers()[2], np.uint8) == ord("\\")).any():
        return parse_cells(cells, pa.string())
    return pc.binary_slice(cells.view(pa.binary()), 1, -1).view(pa.string())


def parse_cells(cells: Cells, kind: pa.DataType) -> pa.Array:
    """Has Arrow's JSON reader turn the cells into a type."""
    lines = pc.binary_join_element_wise('{"v":', cells.fill_null("null"), "}\n", "")
    size = pc.sum(pc.binary_length(lines)).as_py()
    options = pyarrow.json.ParseOptions(explicit_schema=pa.schema({"v": kind}), unexpected_field_behavior="error")
    blocks = pyarrow.json.ReadOptions(use_threads=False, block_size=size + 1)
    return pyarrow.json.read_json(pa.BufferReader(lines.buffers()[2][:size]), blocks, options)["v"].combine_chunks()
