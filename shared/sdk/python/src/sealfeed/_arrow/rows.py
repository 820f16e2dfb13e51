"""Records as columns that do not have types yet, and the tables that are made of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._reader import FeedReader
from .._transport import Query, Request
from ..errors import ColumnTypeError, InvalidRequestError, RouteNotFoundError, TooLargeError
from ..record import MAX_BATCH_RECORDS
from .split import page_tail, parse_cells, split_page, unquote
from .types import convert, infer

# A prefix on each column's name says which part of a split page it is.
_FIELD = "f"
_MEMBER = "m"
_PLACE = "p"

_MOST_THREADS = 4  # More would wait for the pages, which come one after another.


class Rows:
    """Records, with each cell as JSON text."""

    def __init__(self, columns: pa.Table) -> None:
        self._columns = columns

    @classmethod
    def of_page(cls, body: bytes) -> Rows:
        page = split_page(body)
        parts = ((_FIELD, page.fields), (_MEMBER, page.members), (_PLACE, page.places))
        return cls(pa.table({prefix + name: column for prefix, part in parts for name, column in part.items()}))

    @classmethod
    def concat(cls, parts: Sequence[Rows]) -> Rows:
        return cls(pa.concat_tables([part._columns for part in parts], promote_options="default"))

    def __len__(self) -> int:
        return len(self._columns)

    def filter(self, keep: pa.ChunkedArray) -> Rows:
        return self if pc.all(keep, min_count=0).as_py() else Rows(self._columns.filter(keep))

    def keyed(self) -> Rows:
        return self.filter(self._columns[_FIELD + "key"].is_valid())

    def present(self) -> Rows:
        """Keeps what belongs in a table: the records that have a key, and do not delete it."""
        return self.filter(pc.and_not(self._columns[_FIELD + "key"].is_valid(), self.tombstones))

    @cached_property
    def keys(self) -> pa.ChunkedArray:
        return _text(self._columns[_FIELD + "key"])

    @property
    def tombstones(self) -> pa.ChunkedArray:
        return self._columns[_FIELD + "tombstone"].is_valid()

    def numbers(self, field: str) -> pa.ChunkedArray:
        return self._columns[_FIELD + field].cast(pa.int64()).fill_null(0)

    def to_table(self, remembered: Sequence[str], types: Mapping[str, pa.DataType]) -> pa.Table:
        """Returns the rows in key order, with the columns and types of `sealfeed table`."""
        names = self._member_names(remembered)
        cells = {name: self._member(name) for name in names}
        key = self.free_name("key", names)
        if not names or (len(self) and not self._hold_key(names)):
            cells = {key: self._columns[_FIELD + "key"], **cells}
            types = {key: pa.string(), **types}
        if self._has_values():
            cells[self.free_name("value", names)] = self._values
        if unknown := sorted(types.keys() - cells.keys()):
            raise InvalidRequestError(f"types names the column {unknown[0]!r}, but the table has only {list(cells)}")

        def finish(name: str) -> pa.ChunkedArray:
            kind = types[name] if name in types else infer(cells[name], type_text=True)
            return self._convert(name, cells[name], kind, inferred=name not in types).take(order)

        order = self._key_order
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return pa.table(dict(zip(cells, pool.map(finish, cells), strict=True)))

    def lasting_schema(self, key: str, types: Mapping[str, pa.DataType], remembered: Sequence[str]) -> pa.Schema:
        """Returns a schema that later rows can fit too. It starts with the key, and text stays text unless it is in `types`."""
        names = dict.fromkeys([*self._member_names(remembered), *(["value"] if self._has_values() else []), *types])
        folded = {key.lower(): key}
        for name in names:
            if name.lower() in folded:
                raise ColumnTypeError(f"the member {name!r} cannot have a column beside {folded[name.lower()]!r}: the names are too alike")
            folded[name.lower()] = name
        kinds = {name: types[name] if name in types else infer(self._lasting_cells(name), type_text=False) for name in names}
        return pa.schema({key: pa.string()} | {name: pa.string() if kind == pa.json_() else kind for name, kind in kinds.items()})

    def lasting_column(self, name: str, kind: pa.DataType, *, rounding: bool) -> pa.ChunkedArray:
        return self._convert(name, self._lasting_cells(name), kind, rounding=rounding)

    def keys_as(self, name: str, kind: pa.DataType) -> pa.ChunkedArray:
        return self._convert(name, self._columns[_FIELD + "key"], kind)

    def free_name(self, name: str, others: Iterable[str]) -> str:
        """Returns a name for an added column that no member has, in any letter case."""
        taken = {other.lower() for other in (*self._member_names([]), *others)}
        while name in taken:
            name = "_" + name
        return name

    @cached_property
    def _key_order(self) -> pa.Array:
        return pc.sort_indices(self.keys.cast(pa.large_binary()).combine_chunks())

    def _member_names(self, remembered: Sequence[str]) -> list[str]:
        """Returns the columns that the feed remembers, and then the others as they first appear in key order."""
        if not len(self):
            return list(remembered)
        ranks = {name: rank - len(remembered) for rank, name in enumerate(remembered)}
        return sorted(self._first_places, key=lambda name: (ranks.get(name, 0), self._first_places[name]))

    @cached_property
    def _first_places(self) -> dict[str, tuple[int, int]]:
        order = self._key_order.to_numpy()
        firsts = {}
        for name, places in zip(self._columns.column_names, self._columns.columns, strict=True):
            if name.startswith(_PLACE) and places.null_count < len(places):
                row = int(np.argmax(places.is_valid().to_numpy()[order])) if places.null_count else 0
                firsts[name.removeprefix(_PLACE)] = (row, places[int(order[row])].as_py())
        return firsts

    def _member(self, name: str) -> pa.ChunkedArray:
        if self._columns.schema.get_field_index(_MEMBER + name) < 0:
            return pa.chunked_array([pa.nulls(len(self), pa.string())])
        return self._columns[_MEMBER + name]

    @cached_property
    def _values(self) -> pa.ChunkedArray:
        """The payloads that are not rows. Bytes are in base64."""
        return pc.coalesce(self._columns[_FIELD + "value"], self._columns[_FIELD + "value_base64"])

    def _has_values(self) -> bool:
        return bool(self._values.null_count < len(self))

    def _lasting_cells(self, name: str) -> pa.ChunkedArray:
        """A member named `value` shares its column with whole payloads, so that the name never depends on which rows came first."""
        return pc.coalesce(self._member(name), self._values) if name == "value" else self._member(name)

    def _hold_key(self, names: Sequence[str]) -> bool:
        """Reports whether one column is the key in every row, or some are the parts of a composite key."""
        columns = [self._member(name) for name in names if not self._columns[_PLACE + name].null_count]

        def held(wanted: pa.ChunkedArray) -> bool:
            return any(all(_text(cells[:rows]).fill_null("").equals(wanted[:rows]) for rows in (1, len(self))) for cells in columns)

        if held(self.keys):
            return True
        if not pc.all(pc.match_substring_regex(self.keys, r'^\["(?:[^"\\]|\\.)*"(?:,"(?:[^"\\]|\\.)*")+\]$')).as_py():
            return False
        try:
            parts = pa.chunked_array([parse_cells(chunk, pa.list_(pa.string())) for chunk in self.keys.chunks if len(chunk)])
        except pa.ArrowInvalid:
            return False
        lengths = pc.unique(pc.list_value_length(parts)).to_pylist()
        return len(lengths) == 1 and all(held(pc.list_element(parts, i)) for i in range(lengths[0]))

    def _convert(
        self, name: str, cells: pa.ChunkedArray, kind: pa.DataType, *, inferred: bool = False, rounding: bool = True
    ) -> pa.ChunkedArray:
        def attempt(part: pa.ChunkedArray) -> pa.ChunkedArray | None:
            try:
                return pa.chunked_array([convert(chunk, kind, inferred=inferred, rounding=rounding) for chunk in part.chunks], kind)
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
        cell = cells[low].as_py()
        raise ColumnTypeError(f"key {self.keys[low].as_py()!r}, column {name!r}: {cell[:80]!r} does not fit the type {kind}")


def _text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([unquote(chunk) for chunk in cells.chunks], pa.string())


def read_rows(feed: FeedReader, query: Query, route: str = "records") -> Iterator[Rows]:
    """Yields the pages of a range that has a fixed end, or of a table. Threads split several at once, as NumPy releases the GIL."""
    threads = min(pa.cpu_count(), _MOST_THREADS)
    splitting: deque[Future[Rows]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for body in _fetch_pages(feed, query, route):
            splitting.append(pool.submit(Rows.of_page, body))
            if len(splitting) > threads:
                yield splitting.popleft().result()
        while splitting:
            yield splitting.popleft().result()


def _fetch_pages(feed: FeedReader, query: Query, route: str) -> Iterator[bytes]:
    resume: Query | None = {}
    while resume is not None:
        body = feed._transport.send(Request("GET", f"{feed._path}/{route}", {**query, "limit": MAX_BATCH_RECORDS, **resume})).content
        try:
            tail = page_tail(body)
        except ValueError as cause:
            raise RouteNotFoundError(f"the answer from {feed._transport.url} is not Sealfeed's: {body[:200]!r}") from cause
        resume = {"from": tail["end"]} if tail.get("more") else {"after": tail["next"]} if "next" in tail else None
        yield body


def read_winners(feed: FeedReader, cursor: str, prefix: str | None = None) -> Rows:
    """Returns the rows of the table at a cursor, in any order."""
    if not prefix:
        try:  # This reads each stored block once. The table route reads most of them for each page, unless keys came in order.
            return Rows.concat([rows.present() for rows in read_rows(feed, {"to": cursor, "mode": "LATEST"})])
        except TooLargeError:
            pass  # The feed is longer than one range may be.
    return Rows.concat(list(read_rows(feed, {"at": cursor, "prefix": prefix}, "table")))


def remembered_columns(feed: FeedReader) -> list[str]:
    """Returns the columns of the files that were loaded into the feed, in their order."""
    return list((feed.info().import_ or {}).get("columns", []))


def read_table(feed: FeedReader, cursor: str, prefix: str | None, types: Mapping[str, pa.DataType]) -> pa.Table:
    return read_winners(feed, cursor, prefix).to_table(remembered_columns(feed), types)
