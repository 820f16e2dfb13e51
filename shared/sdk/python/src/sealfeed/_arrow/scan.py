"""The server's scan: a feed's rows as typed columns."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from http import HTTPStatus

import httpx
import pyarrow as pa
import pyarrow.compute as pc

from .._reader import FeedReader
from .._transport import Query, Request
from ..errors import ColumnTypeError, InvalidRecordError, InvalidRequestError
from .convert import arrow_type, convert, type_to_ask_for

PARTS_AT_ONCE = 4


@dataclass(frozen=True)
class Scan:
    """A scan whose commit and columns are fixed. It can be sent to another process."""

    query: Query
    """Its `fields` start with the key."""
    has_schema: bool
    rows: int
    columns: dict[str, str]
    """The rows' own, with their types as a schema names them."""
    parts: list[str]

    @classmethod
    def plan(cls, feed: FeedReader, query: Query, parts: int, fields: Iterable[str] = ()) -> Scan:
        query = {**query, "fields": ",".join(["key", *fields])}
        plan = feed._transport.parse(_send(feed, {**query, "parts": parts}), lambda data, _: data)
        own = plan["columns"][: -len(_fields(query))]
        return cls(query, plan["schema"] > 0, plan["rows"], {column["name"]: column["type"] for column in own}, plan["parts"])

    def split(self, feed: FeedReader, parts: int) -> list[Scan]:
        """Cuts a scan of one part into at most so many."""
        starts = self.parts if parts <= 1 else _send(feed, {**self.query, "after": self.parts[0], "parts": parts}).json()["parts"]
        return [replace(self, parts=[start]) for start in starts]

    def types(self) -> dict[str, pa.DataType]:
        return {name: arrow_type(kind) for name, kind in self.columns.items()}

    def pages(self, feed: FeedReader, types: Mapping[str, pa.DataType]) -> Iterator[Rows]:
        """Yields the columns in `types`, as those types. One that the rows lack is null."""
        asked = {name: type_to_ask_for(self.columns[name], kind) for name, kind in types.items() if name in self.columns}
        changed = {name: kind for name, kind in asked.items() if kind != self.columns[name]}
        names = list(self.columns if len(asked) == len(self.columns) else asked)
        query = {
            **self.query,
            "types": json.dumps(changed, separators=(",", ":")) if changed else None,
            "columns": json.dumps(names, separators=(",", ":")) if len(names) < len(self.columns) else None,
        }
        for part in self.parts:
            after: str | None = part
            while after:
                try:
                    response = _send(feed, {**query, "after": after})
                except InvalidRecordError as cause:
                    raise ColumnTypeError(str(cause)) from cause
                after = response.headers.get("Sealfeed-Next")
                page = pa.ipc.open_stream(response.content).read_all()
                own = dict(zip(names, page.columns, strict=False))
                fields = dict(zip(_fields(query), page.columns[len(names) :], strict=True))
                nothing = pa.chunked_array([pa.nulls(len(page))])
                yield Rows({name: convert(name, own.get(name, nothing), kind, fields["key"]) for name, kind in types.items()}, fields)

    def read(self, feed: FeedReader, types: Mapping[str, pa.DataType]) -> Rows:
        """Returns all the pages as one, having read the parts side by side."""
        with ThreadPoolExecutor(PARTS_AT_ONCE) as pool:
            parts = pool.map(lambda part: list(replace(self, parts=[part]).pages(feed, types)), self.parts)
            pages = [page for part in parts for page in part]
        return Rows(_concat([page.columns for page in pages]), _concat([page.fields for page in pages]))


@dataclass(frozen=True)
class Rows:
    columns: dict[str, pa.ChunkedArray]
    fields: dict[str, pa.ChunkedArray]
    """Of each row's record, by their names in the query."""


def _fields(query: Query) -> list[str]:
    return str(query["fields"]).split(",")


def _send(feed: FeedReader, query: Query) -> httpx.Response:
    """Repeats a request for as long as the server is picking the rows, or inferring their types."""
    while (response := feed._transport.send(Request("GET", f"{feed._path}/scan", query))).status_code == HTTPStatus.ACCEPTED:
        query = {**query, "after": response.json()["next"]}
    return response


def _concat(pages: list[dict[str, pa.ChunkedArray]]) -> dict[str, pa.ChunkedArray]:
    return {
        name: pa.chunked_array([chunk for page in pages for chunk in page[name].chunks], first.type) for name, first in pages[0].items()
    }


def free_name(name: str, others: Iterable[str]) -> str:
    """Returns a name for an added column that no other has, in any letter case."""
    taken = {other.lower() for other in others}
    while name in taken:
        name = "_" + name
    return name


def lasting_types(scan: Scan, key: str, given: Mapping[str, pa.DataType]) -> dict[str, pa.DataType]:
    """Returns the columns that follow the key in Delta Lake or Spark. Neither has times of day or JSON, or tells letter cases apart."""
    types = {name: pa.string() if kind in (pa.json_(), pa.time64("us")) else kind for name, kind in scan.types().items()} | dict(given)
    folded = {key.lower(): key}
    for name in types:
        if name.lower() in folded:
            raise ColumnTypeError(f"the member {name!r} cannot have a column beside {folded[name.lower()]!r}: the names are too alike")
        folded[name.lower()] = name
    return types


def read_table(feed: FeedReader, cursor: str, prefix: str | None, types: Mapping[str, pa.DataType], history: bool = False) -> pa.Table:
    """Returns the rows in key order, with the columns and types of `sealfeed table`."""
    scan = Scan.plan(feed, {"at": cursor, "prefix": prefix, "history": "true" if history else None}, PARTS_AT_ONCE)
    if unknown := sorted(types.keys() - scan.columns.keys()):
        raise InvalidRequestError(f"types names the column {unknown[0]!r}, but the table has only {list(scan.columns)}")
    rows = scan.read(feed, scan.types() | dict(types))
    order = pc.sort_indices(rows.fields["key"].cast(pa.large_binary()).combine_chunks())  # It is stable, so a key's versions stay in order.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return pa.table(dict(zip(rows.columns, pool.map(lambda column: column.take(order), rows.columns.values()), strict=True)))
