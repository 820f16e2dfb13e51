"""A feed as a PySpark data source. It needs the extra `sealfeed[spark]`, on the driver and on the workers.

spark.dataSource.register(SealfeedDataSource)
spark.read.format("sealfeed").load("orders")
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.datasource import DataSource, DataSourceReader, DataSourceStreamReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from ._arrow.rows import Rows, read_rows, remembered_columns
from .client import Client
from .feed import Feed

_OPTIONS = {"path", "feed", "url", "token", "mode", "from", "at", "partitions"}
_MODES = ("RAW", "DEDUP", "LATEST", "CHANGES")
_OFFSETS_IN_A_PARTITION = 500_000
_RECORD_COLUMNS = {"_offset": "offset", "_commit": "commit", "_version": "version"}


@dataclass(frozen=True)
class _Range(InputPartition):
    """The records of [start, end) whose offsets are below `stop`. A mode needs the true end to know which records win."""

    start: str
    end: str
    stop: int | None = None


@dataclass(frozen=True)
class _Source:
    """The options, in a form that can be sent to the workers."""

    feed: str
    url: str | None
    token: str | None = field(repr=False)
    mode: str | None
    start: str
    at: str
    partitions: int | None

    @classmethod
    def of(cls, given: Mapping[str, str]) -> _Source:
        options = {name.lower(): value for name, value in given.items()}
        if unknown := sorted(options.keys() - _OPTIONS - {"checkpointlocation"}):
            raise ValueError(f"the sealfeed source has no option {unknown[0]!r}; it has {sorted(_OPTIONS - {'path'})}")
        feed = options.get("feed") or options.get("path")
        if not feed:
            raise ValueError('name the feed: load("orders"), or option("feed", "orders")')
        mode = options["mode"].upper() if "mode" in options else None
        if mode not in (None, *_MODES):
            raise ValueError(f"the mode is one of {_MODES}, not {mode!r}")
        partitions = int(options["partitions"]) if "partitions" in options else None
        if partitions is not None and partitions < 1:
            raise ValueError("there must be at least one partition")
        url = options.get("url", os.environ.get("SEALFEED_URL"))
        token = options.get("token", os.environ.get("SEALFEED_TOKEN"))
        return cls(feed, url, token, mode, options.get("from", "earliest"), options.get("at", "head"), partitions)

    def connect(self) -> Client:
        return Client(self.url, self.token)

    def rows(self, part: _Range, mode: str) -> Iterator[Rows]:
        with self.connect() as client:
            for rows in read_rows(client.feed(self.feed), {"from": part.start, "to": part.end, "mode": mode, "since": 0}):
                kept = rows if part.stop is None else rows.filter(pc.less(rows.numbers("offset"), part.stop))
                yield kept
                if len(kept) < len(rows):
                    return

    def split(self, feed: Feed, start: str, end: str) -> list[_Range]:
        """Cuts a range at offsets. No read can start inside the compacted part of a feed, so that is all in the first."""
        head = feed.head()
        first_commit = max(feed.page(start, start).commit, head.floor)
        last_commit = max(feed.page(end, end).commit, first_commit)
        first, last = (next((c.first_offset for c in feed.log(commit)), head.next_offset) for commit in (first_commit, last_commit))
        first = max([first, *(record.offset for record in feed.page(start, end, limit=1, payload=False).records)])
        count = self.partitions or -(-(last - first) // _OFFSETS_IN_A_PARTITION)
        cuts = sorted({first + (last - first) * i // count for i in range(1, count)} - {first}) if last > first else []
        starts = [start, *(f"offset:{cut}" for cut in cuts)]
        return [_Range(part_start, end, stop) for part_start, stop in itertools.zip_longest(starts, cuts)]


class SealfeedDataSource(DataSource):
    """`format("sealfeed")`. A batch read gives the feed's table, or with a `mode` its records; a streaming read gives its records."""

    @classmethod
    def name(cls) -> str:
        return "sealfeed"

    def schema(self) -> StructType:
        """Reads the feed to find its columns. Spark asks only if the read was given no schema."""
        source = _Source.of(self.options)
        with source.connect() as client:
            feed = client.feed(source.feed).pin()
            mode = source.mode or ("LATEST" if feed.info().keyed else "RAW")
            end = feed.head(source.at).cursor
            order = remembered_columns(feed)
        rows = Rows.concat(list(source.rows(_Range("earliest", end), mode)))
        columns = rows.lasting_schema(rows.free_name("key", order), {}, order)
        if len(columns) == 1 and not len(rows):
            raise ValueError(f"{source.feed} has no rows to take its columns from: give the read a schema")
        own = [pa.field(name, pa.int64()) for name in _RECORD_COLUMNS] + [pa.field("_tombstone", pa.bool_())]
        if taken := sorted(set(columns.names) & {column.name for column in own}):
            raise ValueError(f"the rows of {source.feed} have a member {taken[0]!r}, which is also the name of a column of the source")
        return from_arrow_schema(pa.schema([*columns, *own]))

    def reader(self, schema: StructType) -> DataSourceReader:
        return _BatchReader(_Source.of(self.options), to_arrow_schema(schema))

    def streamReader(self, schema: StructType) -> DataSourceStreamReader:  # noqa: N802
        return _StreamReader(_Source.of(self.options), to_arrow_schema(schema))


class _BatchReader(DataSourceReader):
    def __init__(self, source: _Source, schema: pa.Schema) -> None:
        if source.mode is None and source.start != "earliest":
            raise ValueError("a table has no `from`: give a `mode` to read the records after a position")
        self._source = source
        self._schema = schema

    def partitions(self) -> Sequence[InputPartition]:
        with self._source.connect() as client:
            feed = client.feed(self._source.feed).pin()
            start = feed.page(self._source.start, self._source.start).end
            return self._source.split(feed, start, feed.head(self._source.at).cursor)

    def read(self, partition: Any) -> Iterator[pa.RecordBatch]:
        for rows in self._source.rows(partition, self._source.mode or "LATEST"):
            yield from _batches(rows if self._source.mode else rows.present(), self._schema)


class _StreamReader(DataSourceStreamReader):
    """Spark's checkpoint is a cursor, so a feed that was made again or trimmed past it is an error."""

    def __init__(self, source: _Source, schema: pa.Schema) -> None:
        if source.at != "head":
            raise ValueError("a streaming read has no `at`")
        self._source = source
        self._schema = schema

    def initialOffset(self) -> dict[str, str]:  # noqa: N802
        return self._offset(self._source.start)

    def latestOffset(self, *_: object) -> dict[str, str]:  # noqa: N802
        return self._offset("head")

    def partitions(self, start: dict[str, str], end: dict[str, str]) -> Sequence[InputPartition]:
        with self._source.connect() as client:
            return self._source.split(client.feed(self._source.feed).pin(), start["cursor"], end["cursor"])

    def read(self, partition: Any) -> Iterator[pa.RecordBatch]:
        for rows in self._source.rows(partition, self._source.mode or "RAW"):
            yield from _batches(rows, self._schema)

    def _offset(self, position: str) -> dict[str, str]:
        with self._source.connect() as client:
            return {"cursor": client.feed(self._source.feed).page(position, position).end}


def _batches(rows: Rows, schema: pa.Schema) -> list[pa.RecordBatch]:
    key = "_key" if "_key" in schema.names else "key"

    def column(name: str, kind: pa.DataType) -> pa.ChunkedArray:
        if name in _RECORD_COLUMNS:
            return rows.numbers(_RECORD_COLUMNS[name])
        if name == key:
            return rows.keys_as(name, kind)
        return rows.tombstones if name == "_tombstone" else rows.lasting_column(name, kind, rounding=True)

    batches: list[pa.RecordBatch] = pa.table([column(f.name, f.type) for f in schema], schema=schema).to_batches()
    return [batch for batch in batches if len(batch)]
